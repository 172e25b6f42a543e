#include "node/commands/engine/request_batch.hpp"

#include <array>

namespace picket::node {

Status RequestBatch::read(std::string_view input, const resp::RequestLimits& limits,
                          const Dataset* data) {
  constexpr size_t kKeptWords = 4096;
  if (words_.capacity() > kKeptWords) words_ = std::vector<std::string_view>{};
  words_.clear();
  requests_.clear();

  // One at a time before AUTH, since each request may raise the limits for the next.
  const size_t most = limits.authenticated ? kMaxRequests : 1;
  std::array<size_t, kMaxRequests + 1> word_starts;
  word_starts[0] = 0;
  while (requests_.size() < most && !input.empty()) {
    auto length = parser_.parse(input, words_, limits);
    if (!length && requests_.empty()) return length.take_error();
    if (!length || *length == 0) break;
    requests_.push_back({.bytes = input.substr(0, *length)});
    word_starts[requests_.size()] = words_.size();
    input.remove_prefix(*length);
    if (requests_.back().is_inline()) break;
  }

  for (size_t i = 0; i < requests_.size(); ++i) {
    Request& request = requests_[i];
    request.args = Args{words_}.subspan(word_starts[i], word_starts[i + 1] - word_starts[i]);
    const catalog::Command* command =
        request.args.empty() ? nullptr : catalog::identify(request.args);
    if (command == nullptr || !command->accepts(request.args.size())) continue;
    request.command = command;
    const auto position = static_cast<size_t>(command->first_key);
    request.has_key = position > 0 && position < request.args.size();
    if (!request.has_key) continue;
    request.first_key = Key::of(request.args[position]);
    if (data != nullptr) __builtin_prefetch(&data->slot(request.first_key.slot));
  }
  if (data != nullptr) prefetch(*data);
  return {};
}

void RequestBatch::prefetch(const Dataset& data) {
  for (const Request& request : requests_) {
    if (request.has_key) data.slot(request.first_key.slot).prefetch_bucket(request.first_key.hash);
  }
  for (const Request& request : requests_) {
    if (request.has_key) data.slot(request.first_key.slot).prefetch_item(request.first_key.hash);
  }
}

}  // namespace picket::node
