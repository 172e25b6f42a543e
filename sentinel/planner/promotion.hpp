#pragma once

#include "sentinel/planner/view.hpp"

/// Who may become a shard's primary.
/// Invariant: unless data loss was accepted, each choice holds every write that was acknowledged.
namespace picket::sentinel {

/// Whether the shard has no primary, or one that restarted, lost its disk or is agreed to be down.
bool needs_primary(const topology::Topology& topology, const topology::Shard& shard,
                   const View& view);

/// The best running member of the in-sync set, other than the primary, that may be promoted.
const topology::NodeRecord* choose_heir(const topology::Topology& topology,
                                        const topology::Shard& shard, const View& view);

/// The primary for a shard that needs one. The Error tells an operator what is awaited.
Result<const topology::NodeRecord*> choose_primary(const topology::Topology& topology,
                                                   const topology::Shard& shard, const View& view);

/// The node that is up and has the most history, whatever the in-sync set says. May be null.
const topology::NodeRecord* choose_despite_loss(const topology::Topology& topology,
                                                const topology::Shard& shard, const View& view);

/// Begins the next epoch with `node` as the primary.
void promote(topology::Shard& shard, const topology::NodeRecord& node, const View& view);

}  // namespace picket::sentinel
