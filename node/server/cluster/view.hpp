#pragma once

#include <optional>

#include "common/settings/settings.hpp"
#include "common/topology/slot_map.hpp"
#include "node/commands/engine/session.hpp"

namespace picket::node {

/// The cluster as this node last heard of it. A node without sentinels sees a cluster of itself,
/// for `cluster-enabled`. Keyspace thread only.
struct ClusterView {
  topology::Member self;
  topology::TopologyPtr topology;          ///< Null until the sentinels have admitted this node.
  const topology::Shard* shard = nullptr;  ///< This node's, whenever there is a topology.
  std::optional<topology::SlotMap> owners;

  /// The address of `node` that this client can reach.
  [[nodiscard]] static Address address_for(const Session& client, const Settings& settings,
                                           const topology::NodeRecord& node);
};

}  // namespace picket::node
