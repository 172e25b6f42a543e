#pragma once

#include "sentinel/planner/view.hpp"

/// When the feature level rises, and whom it then shuts out.
///
/// What a process supports is taken from its heartbeats and gossip, and is kept in no record: an
/// older sentinel would drop the field, and a record would outlive a rollback.
namespace picket::sentinel {

/// Those that keep the level from rising by one. Empty also if this sentinel knows no higher one.
std::vector<topology::Remark> holding_back(const topology::Topology& topology, const View& view);

/// Raises the level by one if nobody holds it back. Call it last, once the draft has all its
/// newcomers.
void plan_feature_level(topology::Topology& draft, const View& view);

/// The level of a new cluster: the highest that all of its voters support and allow.
topology::FeatureLevel founding_level(const topology::Topology& first, const View& view);

/// Why a process that `supports` less than the level of `topology` is refused.
topology::Remark refusal_of(std::string_view role, const topology::Addresses& addresses,
                            topology::FeatureLevel supports, const topology::Topology& topology);

}  // namespace picket::sentinel
