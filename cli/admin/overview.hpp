#pragma once

#include <string>
#include <vector>

#include "common/topology/requests.hpp"

namespace picket::cli {

/// A cluster at one moment: what the sentinels agreed, and what one of them observes.
struct Overview {
  topology::TopologyPtr topology;  ///< Never null.
  topology::Health health;

  /// Fails with the names that there are.
  [[nodiscard]] Result<const topology::Shard*> shard(const std::string& name) const;
  /// The primary first.
  [[nodiscard]] std::vector<const topology::NodeRecord*> nodes_of(const topology::Shard&) const;
  /// The node's last report; all zeros if it never answered.
  [[nodiscard]] topology::Report report_of(const topology::NodeRecord& node) const;

  /// Of a node, a proxy or a sentinel.
  [[nodiscard]] bool is_up(const std::string& id) const;
  [[nodiscard]] bool is_primary(const topology::NodeRecord& node) const;
  [[nodiscard]] bool is_served(const topology::Shard& shard) const;
  /// "serving" and "in sync" are the states of a whole cluster.
  [[nodiscard]] std::string_view state_of(const topology::NodeRecord& node) const;

  /// Empty exactly when every slot is served and every replica is in sync.
  [[nodiscard]] std::vector<std::string> problems() const;
};

std::string to_tables(const Overview& overview);
std::string to_json(const Overview& overview);

/// Rows as aligned columns, each line after `indent`.
std::string align_columns(const std::vector<std::vector<std::string>>& rows,
                          std::string_view indent = "");

}  // namespace picket::cli
