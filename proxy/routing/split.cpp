#include "proxy/routing/split.hpp"

#include <unordered_map>

namespace picket::proxy {

Result<Split> Split::of(const catalog::Command& command, Args args) {
  const size_t step = command.key_step;
  // What follows the keys, such as the path of JSON.MGET, goes to every part.
  const Args shared = args.last(command.last_key < 0 ? -1 - command.last_key : 0);
  args = args.first(args.size() - shared.size());
  if ((args.size() - 1) % step != 0) return catalog::wrong_arity(command);

  Split split;
  std::unordered_map<Slot, uint32_t> part_of_slot;
  std::vector<std::vector<std::string_view>> words;
  for (size_t at = 1; at < args.size(); at += step) {
    const Slot slot = slot_of(args[at]);
    const auto [entry, is_new] = part_of_slot.try_emplace(slot, words.size());
    if (is_new) {
      split.parts_.push_back({.slot = slot});
      words.push_back({args[0]});
    }
    for (const std::string_view word : args.subspan(at, step)) words[entry->second].push_back(word);
    split.part_of_key_.push_back(entry->second);
  }
  for (size_t i = 0; i < words.size(); ++i) {
    words[i].insert(words[i].end(), shared.begin(), shared.end());
    split.parts_[i].request = encode_request(words[i]);
  }
  return split;
}

Status Split::merge(Replies replies, resp::Writer& out) const {
  if (replies.front().starts_with(':')) return merge_sum(replies, out);
  if (!replies.front().starts_with('*')) {
    // The answer is OK only if every part's is. That of JSON.MSET may be null.
    while (replies.size() > 1 && replies.front().starts_with('+')) replies = replies.subspan(1);
    return merge_first(replies, out);
  }

  const std::vector<resp::Value> values = TRY(decode_all(replies));
  std::vector<size_t> taken(values.size());
  out.array(part_of_key_.size());
  for (const uint32_t part : part_of_key_) {
    if (taken[part] == values[part].elements.size()) return mismatched_replies();
    out.raw(values[part].elements[taken[part]++].bytes);
  }
  return {};
}

}  // namespace picket::proxy
