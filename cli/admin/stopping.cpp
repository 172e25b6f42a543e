#include "cli/admin/stopping.hpp"

#include <algorithm>

#include "cli/admin/admin.hpp"
#include "common/base/text.hpp"
#include "common/topology/holdings.hpp"
#include "sentinel/planner/membership.hpp"

namespace picket::cli {
namespace {

constexpr Duration kOwnViewPatience = 2s;

/// Whether most sentinels are up, not counting `left_out`.
bool has_majority(const topology::Overview& overview, std::string_view left_out = {}) {
  const auto& voters = overview.topology->voters;
  const size_t up = std::ranges::count_if(
      voters, [&](const auto& voter) { return voter.id != left_out && overview.is_up(voter.id); });
  return 2 * up > voters.size();
}

/// The sentinel's own view counts if it can be had: another may be cut off, and see no majority.
Status check_sentinel_stop(topology::Overview overview, const topology::Voter& voter,
                           const std::string& password) {
  if (overview.health.sentinel != voter.id) {
    auto own = Admin{{voter.addresses.peer}, password}.inspect(kOwnViewPatience);
    if (own) overview.health = own->health;
  }
  const bool never_spare = overview.topology->voters.size() < 3;
  if (never_spare || !has_majority(overview) || has_majority(overview, voter.id)) return {};
  return fail("the sentinels would lose their majority");
}

Status check_node_stop(const topology::Overview& overview, const topology::NodeRecord& node) {
  const topology::Shard& shard = *overview.topology->shard(node.shard);
  // One sentinel's word is not enough, since it may be the one that is cut off.
  const topology::ProcessHealth* seen = overview.health.process(node.member.id);
  const bool is_down = seen && seen->agreed_down;
  if (is_down || !shard.names(node.member.id) || holdings_of(shard).empty()) return {};
  auto others = overview.nodes_of(shard);
  std::erase_if(others, [&](const auto* other) { return other == &node || other->priority == 0; });
  if (others.empty()) return {};
  const auto can_serve = [&](const topology::NodeRecord* other) {
    const std::string_view state = overview.state_of(*other);
    return (state == "serving" || state == "in sync") && !other->leaving &&
           overview.report_of(*other).write_problem.empty();
  };
  if (std::ranges::none_of(others, can_serve))
    return fail("no other node of {} is in sync and able to serve", shard.name);
  // Until the sentinels have taken a member out of the in-sync set, its shard waits for it.
  if (overview.health.leader.empty() || !has_majority(overview))
    return fail("no sentinel leads, so {} could not go on without it", shard.name);
  return {};
}

}  // namespace

Status check_stop(const topology::Overview& overview, const std::string& process,
                  const std::string& password) {
  using sentinel::is_named;
  const topology::Topology& topology = *overview.topology;
  for (const topology::NodeRecord& node : topology.nodes) {
    if (!node.lost && is_named(process, node.member.id, node.addresses))
      return check_node_stop(overview, node);
  }
  for (const topology::Voter& voter : topology.voters) {
    if (is_named(process, voter.id, voter.addresses))
      return check_sentinel_stop(overview, voter, password);
  }
  for (const topology::NodeRecord& spare : topology.spares) {
    if (is_named(process, spare.member.id, spare.addresses)) return {};
  }
  for (const topology::ProxyRecord& proxy : topology.proxies) {
    if (is_named(process, proxy.id, proxy.addresses)) return {};
  }
  return fail("no node, proxy or sentinel is known as {}", quote(process));
}

}  // namespace picket::cli
