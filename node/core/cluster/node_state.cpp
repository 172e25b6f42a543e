#include "node/core/cluster/node_state.hpp"

#include "common/base/numbers.hpp"
#include "common/base/text.hpp"

namespace picket::node {

namespace {

constexpr std::string_view kNodeStateVersion = "1";

}  // namespace

std::string NodeState::encode() const {
  return fmt::format("{} {} {} {} {} {} {} {}", kNodeStateVersion, member.id, member.incarnation,
                     quote(cluster_id), quote(shard), clean_incarnation, clean_position.epoch,
                     clean_position.offset);
}

Result<NodeState> NodeState::decode(std::string_view text) {
  const auto words = TRY(split_words(text));
  const auto unreadable = [] { return fail("the node's saved identity has an unknown format"); };
  if (words.size() != 8 || words[0] != kNodeStateVersion) return unreadable();
  const auto incarnation = to_unsigned(words[2]);
  const auto clean = to_unsigned(words[5]);
  const auto epoch = to_unsigned(words[6]);
  const auto offset = to_unsigned(words[7]);
  if (!incarnation || !clean || !epoch || !offset) return unreadable();
  return NodeState{{words[1], *incarnation}, words[3], words[4], *clean, {*epoch, *offset}};
}

}  // namespace picket::node
