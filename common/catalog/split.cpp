#include "common/catalog/split.hpp"

#include <algorithm>
#include <unordered_map>

namespace picket::catalog {

Result<Split> Split::of(const Command& command, Args args,
                        FunctionRef<size_t(std::string_view key)> group_of) {
  const size_t step = command.key_step;
  // What follows the last key belongs to every part.
  const Args tail = args.last(-1 - command.last_key);
  const size_t end = args.size() - tail.size();
  if ((end - 1) % step != 0) return wrong_arity(command);

  Split split;
  std::unordered_map<size_t, uint32_t> part_of_group;
  for (size_t at = 1; at < end; at += step) {
    const size_t group = group_of(args[at]);
    const auto [entry, is_new] = part_of_group.try_emplace(group, split.parts_.size());
    if (is_new) split.parts_.push_back({group, {args[0]}});
    std::ranges::copy(args.subspan(at, step),
                      std::back_inserter(split.parts_[entry->second].words));
    split.part_of_key_.push_back(entry->second);
  }
  for (Part& part : split.parts_) std::ranges::copy(tail, std::back_inserter(part.words));
  return split;
}

Status Split::merge(resp::Replies replies, resp::Writer& out) const {
  if (replies.front().starts_with(':')) return resp::merge_sum(replies, out);
  if (!replies.front().starts_with('*')) {
    // The answer is OK only if every part's is. That of JSON.MSET may be null.
    while (replies.size() > 1 && replies.front().starts_with('+')) replies = replies.subspan(1);
    return resp::merge_first(replies, out);
  }

  const std::vector<resp::Value> values = TRY(resp::decode_all(replies));
  std::vector<size_t> taken(values.size());
  out.array(part_of_key_.size());
  for (const uint32_t part : part_of_key_) {
    if (taken[part] == values[part].elements.size()) return resp::mismatched_replies();
    out.raw(values[part].elements[taken[part]++].bytes);
  }
  return {};
}

resp::Merge merge_of(const Command& command) {
  switch (command.routing.merge) {
    using enum Merge;
    case AllSucceed:
      return resp::merge_first;
    case OneSucceeds:
      return resp::merge_any;
    case Sum:
      return resp::merge_sum;
    case Minimum:
      return resp::merge_minimum;
    case Elements:
      return resp::merge_elements;
    case Special:
      break;
  }
  return nullptr;
}

}  // namespace picket::catalog
