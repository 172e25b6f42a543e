#include "sentinel/core/forced_quorum.hpp"

#include <algorithm>

namespace picket::sentinel {

using namespace topology;

/// After a forced quorum, terms and versions must pass any that the lost sentinels could have used.
constexpr uint64_t kRecoveryLeap = 1'000'000;

SentinelState force_new_quorum(SentinelState state, const std::vector<TopologyPtr>& recalled) {
  INVARIANT(state.document);
  TopologyPtr latest = state.document;
  for (const TopologyPtr& other : recalled) {
    if (other->cluster_id == latest->cluster_id &&
        Stamp{other->term, other->version} > Stamp{latest->term, latest->version})
      latest = other;
  }
  Topology document = *latest;
  const Voter* self = state.document->voter(state.id);
  document.voters = {self ? *self : Voter{state.id}};
  document.version += kRecoveryLeap;
  document.term = state.term = std::max(state.term, document.term) + kRecoveryLeap;
  state.voted_for = state.id;
  state.document = std::make_shared<const Topology>(std::move(document));
  return state;
}

}  // namespace picket::sentinel
