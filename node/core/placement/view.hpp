#pragma once

#include <optional>

#include "common/settings/settings.hpp"
#include "common/topology/slot_map.hpp"
#include "node/engine/session.hpp"

namespace picket::node {

/// The cluster as this node last heard of it. A node without sentinels sees a cluster of itself,
/// for `cluster-enabled`. Keyspace thread only.
struct ClusterView {
  topology::Member self;
  topology::TopologyPtr topology;          ///< Null until the sentinels have admitted this node.
  const topology::Shard* shard = nullptr;  ///< This node's, whenever there is a topology.
  std::optional<topology::SlotMap> owners;
  /// What cluster clients are shown: a batch is listed at its source for as long as that says ASK.
  topology::TopologyPtr listed;

  // These three need a topology.

  /// Whether other shards have keys or are about to, so that this node must redirect clients.
  [[nodiscard]] bool has_keys_elsewhere() const;
  [[nodiscard]] bool owns(int db, Slot slot) const {
    return &topology->shards[owners->owner(db, slot)] == shard;
  }
  /// The error that sends a client to the primary that serves `slot` of `db`.
  [[nodiscard]] Error redirect(const Session& client, const Settings& settings, int db,
                               Slot slot) const;

  /// The address of `node` that this client can reach.
  [[nodiscard]] static Address address_for(const Session& client, const Settings& settings,
                                           const topology::NodeRecord& node);
};

}  // namespace picket::node
