#include "node/persist/comparison.hpp"

#include <algorithm>
#include <cstdlib>

#include "common/base/text.hpp"
#include "node/persist/dump.hpp"
#include "node/store/types/hash.hpp"
#include "node/store/types/hyperloglog.hpp"
#include "node/store/types/list.hpp"
#include "node/store/types/set.hpp"
#include "node/store/types/sorted_set.hpp"
#include "node/store/types/stream.hpp"

namespace picket::node {
namespace {

/// A HyperLogLog has two forms, and caches its count.
bool same_strings(std::string_view first, std::string_view second) {
  if (first == second) return true;
  if (!hll::check(first) || !hll::check(second)) return false;
  hll::Registers of_first{};
  hll::Registers of_second{};
  hll::merge_into(of_first, first);
  hll::merge_into(of_second, second);
  return of_first == of_second;
}

bool same_lists(const List& first, const List& second) {
  if (first.size() != second.size()) return false;
  std::vector<std::string_view> elements;
  first.walk(0, Direction::Forward, [&](std::string_view element) {
    elements.push_back(element);
    return true;
  });
  size_t matched = 0;
  second.walk(0, Direction::Forward, [&](std::string_view element) {
    if (element != elements[matched]) return false;
    ++matched;
    return true;
  });
  return matched == elements.size();
}

bool same_sets(const Set& first, const Set& second) {
  bool same = first.size() == second.size();
  first.for_each([&](std::string_view member) { same = same && second.contains(member); });
  return same;
}

bool same_sorted_sets(const SortedSet& first, const SortedSet& second) {
  bool same = first.size() == second.size();
  first.for_each([&](const Scored& one) { same = same && second.score(one.member) == one.score; });
  return same;
}

size_t fields_left(const Hash& hash, UnixMillis horizon) {
  return hash.size() - hash.count_expired(horizon);
}

Difference compare_hashes(const Hash& first, const Hash& second, UnixMillis horizon) {
  bool same_values = fields_left(first, horizon) == fields_left(second, horizon);
  bool same_deadlines = true;
  first.for_each([&](const Hash::Field& field) {
    if (field.deadline < horizon) return;
    const std::optional<Hash::Field> other = second.find(field.name);
    same_values = same_values && other && other->value == field.value;
    same_deadlines = same_deadlines && other && other->deadline == field.deadline;
  });
  if (!same_values) return Difference::Value;
  return same_deadlines ? Difference::None : Difference::Deadline;
}

bool same_stream_entries(const Stream& first, const Stream& second) {
  bool same = first.length() == second.length();
  first.ascend({}, StreamId::max(), [&](StreamId id, Args fields) {
    bool found = false;
    second.ascend(id, id, [&](StreamId /*id*/, Args others) {
      found = std::ranges::equal(fields, others);
      return false;
    });
    same = same && found;
    return same;
  });
  return same;
}

/// Whether two ordered maps have the same keys, and values that `same` accepts.
template <class Map>
bool same_maps(const Map& first, const Map& second, auto same) {
  return std::ranges::equal(first, second, [&](const auto& one, const auto& other) {
    return one.first == other.first && same(one.second, other.second);
  });
}

bool same_progress(const ConsumerGroup& first, const ConsumerGroup& second) {
  return first.last_delivered == second.last_delivered &&
         same_maps(first.pending(), second.pending(),
                   [](auto& one, auto& other) { return one.owner->name == other.owner->name; });
}

bool same_bookkeeping(const ConsumerGroup& first, const ConsumerGroup& second) {
  return same_maps(first.consumers(), second.consumers(), [](auto&, auto&) { return true; }) &&
         same_maps(first.pending(), second.pending(),
                   [](auto& one, auto& other) { return one.count == other.count; });
}

Difference compare_streams(const Stream& first, const Stream& second) {
  const Stream::History& one = first.history();
  const Stream::History& other = second.history();
  if (one.last_id != other.last_id || !same_stream_entries(first, second) ||
      !same_maps(first.groups(), second.groups(), same_progress)) {
    return Difference::Value;
  }
  const bool same = one.entries_added == other.entries_added &&
                    one.max_deleted_id == other.max_deleted_id &&
                    same_maps(first.groups(), second.groups(), same_bookkeeping);
  return same ? Difference::None : Difference::Bookkeeping;
}

Difference compare_values(const Entry& first, const Entry& second, UnixMillis horizon) {
  const auto unless = [](bool same) { return same ? Difference::None : Difference::Value; };
  switch (first.type()) {
    case Type::String:
      return unless(same_strings(first.string(), second.string()));
    case Type::List:
      return unless(same_lists(first.as<List>(), second.as<List>()));
    case Type::Set:
      return unless(same_sets(first.as<Set>(), second.as<Set>()));
    case Type::SortedSet:
      return unless(same_sorted_sets(first.as<SortedSet>(), second.as<SortedSet>()));
    case Type::Hash:
      return compare_hashes(first.as<Hash>(), second.as<Hash>(), horizon);
    case Type::Stream:
      return compare_streams(first.as<Stream>(), second.as<Stream>());
    case Type::Bloom:
      break;
  }
  return unless(dump_value(first, /*compress=*/false) == dump_value(second, /*compress=*/false));
}

bool outlives(const Entry* entry, UnixMillis horizon) {
  return entry != nullptr && entry->deadline() >= horizon &&
         (entry->type() != Type::Hash || fields_left(entry->as<Hash>(), horizon) > 0);
}

}  // namespace

Difference compare_keys(const Entry* first, const Entry* second, const Tolerance& tolerance) {
  const bool first_lives = outlives(first, tolerance.horizon);
  const bool second_lives = outlives(second, tolerance.horizon);
  if (!first_lives && !second_lives) return Difference::None;
  if (first == nullptr) return Difference::OnlySecond;
  if (second == nullptr) return Difference::OnlyFirst;
  if (first->type() != second->type()) return Difference::Type;
  const Difference in_value = compare_values(*first, *second, tolerance.horizon);
  const bool same_deadline = first->deadline() == second->deadline() ||
                             (first->has_deadline() && second->has_deadline() &&
                              std::abs(first->deadline() - second->deadline()) <= tolerance.slack);
  return in_value == Difference::Value || same_deadline ? in_value : Difference::Deadline;
}

}  // namespace picket::node
