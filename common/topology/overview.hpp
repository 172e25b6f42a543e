#pragma once

#include <string>
#include <vector>

#include "common/topology/requests.hpp"

namespace picket::topology {

/// A cluster at one moment: what the sentinels agreed, and what one of them observes.
struct Overview {
  TopologyPtr topology;  ///< Never null.
  Health health;

  /// Fails with the names that there are.
  [[nodiscard]] Result<const Shard*> shard(const std::string& name) const;
  /// The primary first.
  [[nodiscard]] std::vector<const NodeRecord*> nodes_of(const Shard&) const;
  /// The node's last report; all zeros if it never answered.
  [[nodiscard]] Report report_of(const NodeRecord& node) const;

  /// Of a node, a proxy or a sentinel. Empty if it names none, or has not been heard.
  [[nodiscard]] std::string zone_of(const std::string& id) const;
  [[nodiscard]] size_t sentinels_up() const;
  /// Of a node, a proxy or a sentinel.
  [[nodiscard]] bool is_up(const std::string& id) const;
  [[nodiscard]] bool is_primary(const NodeRecord& node) const;
  [[nodiscard]] bool is_served(const Shard& shard) const;
  /// "serving" and "in sync" are the states of a whole cluster.
  [[nodiscard]] std::string_view state_of(const NodeRecord& node) const;

  /// Empty exactly when every slot is served, every replica is in sync and every disk takes writes.
  [[nodiscard]] std::vector<std::string> problems() const;
  /// Why even a whole cluster is not healthy: writes are refused, or there can be no failover.
  [[nodiscard]] std::vector<std::string> alarms() const;
  [[nodiscard]] bool is_healthy() const { return problems().empty() && alarms().empty(); }
  /// What an operator should know, although the cluster may be healthy.
  [[nodiscard]] std::vector<std::string> warnings() const;
  /// Who keeps the feature level from rising, as far as the sentinel that answered can tell.
  [[nodiscard]] std::vector<Remark> holding_back() const;
};

}  // namespace picket::topology
