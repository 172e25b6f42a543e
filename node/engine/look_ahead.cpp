#include "node/engine/look_ahead.hpp"

#include <boost/container/static_vector.hpp>

#include "common/base/numbers.hpp"
#include "node/store/prefetch.hpp"
#include "node/store/prefetcher.hpp"
#include "node/store/types/sorted_set.hpp"

namespace picket::node {
namespace {

/// A write to a large sorted set, whose last two words may be a score and a member.
struct Reordering {
  const SortedSet* set;
  Args args;
};
using Reorderings = boost::container::static_vector<Reordering, RequestBatch::kMaxRequests>;

/// A member follows its key, or is last after a score.
Reorderings fetch_members(const Dataset& data, std::span<const Request> requests) {
  using catalog::Category;
  Prefetcher prefetcher;
  Reorderings reorderings;
  for (const Request& request : requests) {
    if (request.keys.keys.size() != 1 || request.args.size() < 3) continue;
    if (!request.command->categories.any(Category::Hash | Category::Set | Category::SortedSet)) {
      continue;
    }
    const Entry* entry = data.find(request.keys.keys.front());
    const Object* object = entry != nullptr ? entry->object() : nullptr;
    const RawTable* table = object != nullptr ? object->table() : nullptr;
    if (table == nullptr) continue;
    const bool scored = entry->type() == Type::SortedSet;
    prefetcher.add(*table, hash_bytes(scored ? request.args.back() : request.args[2]));
    if (scored && request.command->has(catalog::Flag::Write)) {
      reorderings.push_back({&entry->as<SortedSet>(), request.args});
    }
  }
  prefetcher.fetch();
  return reorderings;
}

/// The ways to where each member is, and to where it will be.
void fetch_places(const Reorderings& reorderings) {
  // A smaller list stays in the cache by itself.
  constexpr size_t kFewMembers = 8192;
  static_assert(2 * RequestBatch::kMaxRequests <= SkipList::kMaxSearches);
  boost::container::static_vector<SkipList::Search, SkipList::kMaxSearches> searches;
  for (const auto& [set, args] : reorderings) {
    if (set->size() <= kFewMembers) continue;
    const std::string_view member = args.back();
    for (const auto score : {set->score(member), to_double(args[args.size() - 2])}) {
      if (score) searches.push_back({set->order(), {member, *score}});
    }
  }
  if (searches.size() > 1) SkipList::fetch_ways({searches.data(), searches.size()});
}

}  // namespace

void look_ahead(const Dataset& data, std::span<const Key> keys, std::span<const Request> requests) {
  fetch_keys(data, keys);
  if (requests.size() > 1) fetch_places(fetch_members(data, requests));
}

void fetch_keys(const Dataset& data, std::span<const Key> keys) {
  for (const Key& key : keys) prefetch(&data.slot(key.slot));
  Prefetcher prefetcher;
  for (const Key& key : keys) prefetcher.add(data.slot(key.slot), key.hash);
  prefetcher.fetch();
}

std::span<const Key> Forecast::keys_in(std::span<const std::string_view> inputs) {
  keys_.clear();
  for (const std::string_view input : inputs) {
    if (!input.starts_with('*')) continue;
    words_.clear();
    if (resp::RequestParser{}.parse(input.substr(0, kLongestRequest), words_) && words_.size() > 1)
      keys_.push_back(Key::of(words_[1]));
  }
  return keys_;
}

}  // namespace picket::node
