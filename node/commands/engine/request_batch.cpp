#include "node/commands/engine/request_batch.hpp"

#include <array>

namespace picket::node {
namespace {

/// Parsing this many keys takes about as long as a fetch from memory.
constexpr size_t kPrefetchLag = 4;
constexpr size_t kPrefetchSteps = 3;

}  // namespace

Status RequestBatch::read(std::string_view input, const resp::RequestLimits& limits,
                          const Dataset* data) {
  constexpr size_t kKeptWords = 4096;
  constexpr size_t kEnoughKeys = 128;
  if (words_.capacity() > kKeptWords) words_ = std::vector<std::string_view>{};
  words_.clear();
  keys_.clear();
  requests_.clear();

  // The vectors may move while they grow, so requests get their views of them afterwards.
  struct Ends {
    size_t words;
    size_t keys;
  };
  std::array<Ends, kMaxRequests + 1> ends;
  ends[0] = {};
  // One at a time before AUTH, since each request may raise the limits for the next.
  const size_t most = limits.authenticated ? kMaxRequests : 1;
  while (requests_.size() < most && keys_.size() < kEnoughKeys && !input.empty()) {
    auto length = parser_.parse(input, words_, limits);
    if (!length && requests_.empty()) return length.take_error();
    if (!length || *length == 0) break;
    const Args args = Args{words_}.subspan(ends[requests_.size()].words);
    Request& request = requests_.emplace_back();
    request.bytes = input.substr(0, *length);
    const catalog::Command* command = args.empty() ? nullptr : catalog::identify(args);
    if (command != nullptr && command->accepts(args.size())) {
      request.command = command;
      add_keys(*command, args, data);
    }
    ends[requests_.size()] = {words_.size(), keys_.size()};
    input.remove_prefix(*length);
    if (request.is_inline()) break;
  }

  for (size_t i = 0; i < requests_.size(); ++i) {
    requests_[i].args = {words_.data() + ends[i].words, words_.data() + ends[i + 1].words};
    requests_[i].keys = {{keys_.data() + ends[i].keys, keys_.data() + ends[i + 1].keys}};
  }
  for (size_t past = 0; data != nullptr && past < kPrefetchSteps * kPrefetchLag; ++past) {
    prefetch_behind(keys_.size() + past, *data);
  }
  return {};
}

void RequestBatch::add_keys(const catalog::Command& command, Args args, const Dataset* data) {
  const size_t limit = keys_.size() + kMaxKeysPerRequest;
  const auto add = [&](size_t index, catalog::KeyAccess = {}) {
    if (keys_.size() == limit) return;
    const Key& key = keys_.emplace_back(Key::of(args[index]));
    if (data == nullptr) return;
    __builtin_prefetch(&data->slot(key.slot));
    prefetch_behind(keys_.size() - 1, *data);
  };
  const auto first = static_cast<size_t>(command.first_key);
  if (command.last_key != command.first_key || command.has(catalog::Flag::MovableKeys)) {
    catalog::for_each_key(command, args, add);
  } else if (first > 0 && first < args.size()) {
    add(first);
  }
}

/// A look-up is a chain of loads: the slot, its bucket, the item. Each is started for a key whose
/// previous load has had time to arrive. An index before the first key wraps around, and is
/// skipped.
void RequestBatch::prefetch_behind(size_t newest, const Dataset& data) const {
  const auto step = [&](size_t index, void (RawTable::*prefetch)(uint64_t) const) {
    if (index < keys_.size()) (data.slot(keys_[index].slot).*prefetch)(keys_[index].hash);
  };
  step(newest - kPrefetchLag, &RawTable::prefetch_bucket);
  step(newest - 2 * kPrefetchLag, &RawTable::prefetch_item);
  step(newest - kPrefetchSteps * kPrefetchLag, &RawTable::prefetch_overflowed_item);
}

}  // namespace picket::node
