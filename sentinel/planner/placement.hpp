#pragma once

#include "sentinel/planner/view.hpp"

/// Zones and spares. Each function edits a draft, and only from FeatureLevel::Administration.
namespace picket::sentinel {

/// Records the preferred zone, and the zones of nodes that registered before the level rose.
void plan_zones(topology::Topology& draft, const View& view);

/// For a node that is in no shard and names none. An Error is a refusal.
Result<topology::Outcome> register_spare(topology::Topology& draft,
                                         const topology::RegisterNode& request, const View& view);

/// Gives a spare the place of each replica that has long been down, and forgets dead spares.
/// Invariant: no node is replaced that the in-sync set names.
void plan_spares(topology::Topology& draft, const View& view);

}  // namespace picket::sentinel
