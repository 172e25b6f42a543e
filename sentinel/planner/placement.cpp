#include "sentinel/planner/placement.hpp"

#include <algorithm>

#include "common/base/log.hpp"
#include "common/topology/holdings.hpp"
#include "sentinel/planner/promotion.hpp"

namespace picket::sentinel {

using namespace topology;

namespace {

/// A spare has no data, and registers again if it is alive after all.
constexpr Duration kForgetSpareAfter = 60s;

bool has_been_down(const NodeRecord& node, Duration span, const View& view) {
  const Detector::Target* target = view.target(node.member);
  return target != nullptr && target->agreed_down && view.now - target->agreed_down_since >= span;
}

/// One that adds a zone to the shard comes first. Null if none is up.
const NodeRecord* choose_spare(const Topology& draft, const Shard& shard, const View& view) {
  const auto adds_zone = [&](const NodeRecord& spare) {
    return !spare.zone.empty() && std::ranges::none_of(shard.in_sync, [&](const Member& member) {
      return draft.node(member.id)->zone == spare.zone;
    });
  };
  const NodeRecord* best = nullptr;
  for (const NodeRecord& spare : draft.spares) {
    if (view.report(spare.member) == nullptr) continue;
    if (best == nullptr || (adds_zone(spare) && !adds_zone(*best))) best = &spare;
  }
  return best;
}

}  // namespace

void plan_zones(Topology& draft, const View& view) {
  if (draft.feature_level < FeatureLevel::Administration) return;
  draft.preferred_zone = view.policy.preferred_zone;
  for (NodeRecord& node : draft.nodes) {
    const Report* report = node.zone.empty() ? view.report(node.member) : nullptr;
    if (report != nullptr) node.zone = report->zone.substr(0, kMaxZoneBytes);
  }
}

Result<Outcome> register_spare(Topology& draft, const RegisterNode& request, const View& view) {
  const NodeRecord& asked = request.node;
  if (draft.feature_level < FeatureLevel::Administration)
    return fail("a node without --shard needs feature level {}", FeatureLevel::Administration);
  if (request.has_data && !request.discard_data) {
    return fail(
        "this node has keys of its own, which a spare would lose. Give it a --shard, or empty its "
        "data directory");
  }
  const auto place = std::ranges::find_if(draft.spares, [&](const NodeRecord& other) {
    return other.member.id == asked.member.id || other.addresses.peer == asked.addresses.peer;
  });
  const NodeRecord spare{.member = asked.member,
                         .addresses = asked.addresses,
                         .priority = asked.priority,
                         .zone = asked.zone.substr(0, kMaxZoneBytes)};
  if (place == draft.spares.end()) {
    if (draft.spares.size() == kMaxSpares)
      return fail("the cluster has {} spares already", kMaxSpares);
    draft.spares.push_back(spare);
  } else if (place->member.id == spare.member.id ? place->member > spare.member
                                                 : view.is_up(place->member)) {
    return fail("another spare has registered at {}", place->addresses.peer.text());
  } else {
    *place = spare;
  }
  return Outcome::Done;
}

void plan_spares(Topology& draft, const View& view) {
  std::erase_if(draft.spares, [&](const NodeRecord& spare) {
    return has_been_down(spare, kForgetSpareAfter, view);
  });
  for (NodeRecord& node : draft.nodes) {
    if (draft.spares.empty()) return;
    if (node.lost || !has_been_down(node, view.policy.spare_after, view)) continue;
    const Shard& shard = *draft.shard(node.shard);
    // Without a primary nobody could fill the spare, and the node that is away may be the best.
    if (shard.names(node.member.id) || needs_primary(draft, shard, view) ||
        holdings_of(shard).empty())
      continue;
    const NodeRecord* spare = choose_spare(draft, shard, view);
    if (spare == nullptr) return;
    log::warning("The spare {} replaces {} in {}", spare->addresses.peer.text(),
                 node.addresses.peer.text(), shard.name);
    node = *spare;
    node.shard = shard.name;
    std::erase_if(draft.spares, [&](const NodeRecord& it) { return it.member == node.member; });
  }
}

}  // namespace picket::sentinel
