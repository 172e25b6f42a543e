#include "node/engine/request_batch.hpp"

#include <array>

#include "node/engine/look_ahead.hpp"

namespace picket::node {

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
      add_keys(*command, args);
    }
    ends[requests_.size()] = {words_.size(), keys_.size()};
    input.remove_prefix(*length);
    if (request.is_inline()) break;
  }

  for (size_t i = 0; i < requests_.size(); ++i) {
    requests_[i].args = {words_.data() + ends[i].words, words_.data() + ends[i + 1].words};
    requests_[i].keys = {{keys_.data() + ends[i].keys, keys_.data() + ends[i + 1].keys}};
  }
  if (data != nullptr && !keys_.empty()) look_ahead(*data, keys_, requests_);
  return {};
}

void RequestBatch::add_keys(const catalog::Command& command, Args args) {
  const auto first = static_cast<size_t>(command.first_key);
  if (command.last_key != command.first_key || command.has(catalog::Flag::MovableKeys)) {
    const size_t limit = keys_.size() + kMaxKeysPerRequest;
    catalog::for_each_key(command, args, [&](size_t index, catalog::KeyAccess) {
      if (keys_.size() < limit) keys_.push_back(Key::of(args[index]));
    });
  } else if (first > 0 && first < args.size()) {
    keys_.emplace_back() = Key::of(args[first]);
  }
}

}  // namespace picket::node
