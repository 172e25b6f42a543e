#pragma once

#include "cli/admin/commands.hpp"
#include "common/control/client.hpp"
#include "common/monitor/monitor.hpp"
#include "common/settings/settings.hpp"
#include "node/feed/reader.hpp"

namespace picket::cli {

/// A loop on which something reads a running cluster's feed until it is done. One thread.
class LiveCluster {
 public:
  struct Work {
    /// For SIGINT and SIGTERM. Empty: they are left as they are.
    std::function<void()> stop;
    /// Once a second. An Error ends the run.
    std::function<Status()> report;
    /// Whether the work is of no use without an answer from the sentinels.
    bool needs_sentinels = false;
  };

  static Result<std::unique_ptr<LiveCluster>> open(const ClusterAccess& access);
  LiveCluster(std::vector<Address> sentinels, const std::string& secret);

  [[nodiscard]] const node::feed::Source& source() const { return source_; }
  /// What the work is to call with its outcome.
  std::function<void(Status)> on_done();
  /// Serves `picket_feed_lag_seconds`, unless the port is 0. `reached` gives the time of the last
  /// write that is safe, or 0.
  Status serve_lag(uint16_t port, const char* outlet, std::function<node::feed::Time()> reached);
  [[nodiscard]] double seconds_since(node::feed::Time time) const;
  Status run(const Work& work);

 private:
  [[nodiscard]] Result<topology::TopologyPtr> latest() const;
  [[nodiscard]] Status check_sentinels(const Work& work) const;

  runtime::EventLoop loop_;
  control::Client client_;
  const node::feed::Source source_;
  const Duration started_ = loop_.unix_time();
  Settings http_settings_;
  std::optional<monitor::Monitor> monitor_;
  std::optional<Status> outcome_;
};

}  // namespace picket::cli
