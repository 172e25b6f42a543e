#pragma once

#include <optional>

#include "common/client/top.hpp"
#include "common/monitor/monitor.hpp"
#include "common/topology/overview.hpp"
#include "sentinel/server/chronicle.hpp"
#include "sentinel/server/clients.hpp"

namespace picket::sentinel {

/// A sentinel's HTTP port: its probes, its metrics and the status page. The loop's thread.
class Observatory {
 public:
  explicit Observatory(const Clients& clients);

  Status listen();
  /// Call after each of the core's events, so that no failover is missed.
  void on_event();

 private:
  [[nodiscard]] Status readiness() const;
  void measure(monitor::Metrics& metrics) const;
  /// Returns the last lists, and asks for fresh ones.
  std::string top_json();
  /// None until this sentinel has seen a commit.
  [[nodiscard]] std::optional<topology::Overview> overview() const;

  const Clients& clients_;
  const Sentinel& core_;
  Chronicle chronicle_;
  runtime::Timer sampler_;
  std::optional<client::TopRound> top_round_;
  std::string top_ = "{}";
  Instant top_asked_ = Instant::min();
  monitor::Monitor monitor_;
};

/// What the status page shows. `overview` may be empty.
std::string status_json(const Sentinel& core, const std::optional<topology::Overview>& overview,
                        const Chronicle& chronicle, UnixMillis now);

}  // namespace picket::sentinel
