#pragma once

#include "node/core/placement/view.hpp"
#include "node/engine/engine.hpp"

namespace picket::node {

/// CLUSTER SLOT-STATS and CLUSTERSCAN, which go through the slots that this node's shard owns.
void add_slot_commands(Engine& engine, const ClusterView& view);

}  // namespace picket::node
