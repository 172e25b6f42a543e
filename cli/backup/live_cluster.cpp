#include "cli/backup/live_cluster.hpp"

#include <csignal>

#include "cli/admin/admin.hpp"

namespace picket::cli {

Result<std::unique_ptr<LiveCluster>> LiveCluster::open(const ClusterAccess& access) {
  return std::make_unique<LiveCluster>(TRY(sentinels_of(access)), access.password);
}

LiveCluster::LiveCluster(std::vector<Address> sentinels, const std::string& secret)
    : client_(loop_, {.sentinels = std::move(sentinels), .secret = secret},
              [](const topology::TopologyPtr&) {}),
      source_{loop_, {.password = secret}, [this] { return latest(); }} {}

Result<topology::TopologyPtr> LiveCluster::latest() const {
  if (client_.topology()) return client_.topology();
  const std::string problems = client_.connection_problems();
  if (problems.empty()) return fail("the cluster has not formed yet");
  return fail("no answer from the sentinels: {}", problems);
}

std::function<void(Status)> LiveCluster::on_done() {
  return [this](Status outcome) {
    if (!outcome_) outcome_ = std::move(outcome);
    loop_.stop();
  };
}

double LiveCluster::seconds_since(node::feed::Time time) const {
  const auto from = time == 0 ? to_micros(started_) : static_cast<int64_t>(time);
  return static_cast<double>(std::max<int64_t>(to_micros(loop_.unix_time()) - from, 0)) / 1e6;
}

Status LiveCluster::serve_lag(uint16_t port, const char* outlet,
                              std::function<node::feed::Time()> reached) {
  if (port == 0) return {};
  http_settings_.http_port = port;
  TRY(monitor_.emplace(loop_).listen(http_settings_));
  const auto readiness = [reached] {
    return reached() != 0 ? Status{} : fail("it has no whole copy yet");
  };
  const auto measure = [this, outlet, reached](monitor::Metrics& metrics) {
    metrics.add({"feed_lag_seconds", "The age of the last moment that a backup or a mirror has."},
                seconds_since(reached()), {{"outlet", outlet}});
  };
  monitor_->watch({readiness, measure});
  return {};
}

Status LiveCluster::check_sentinels(const Work& work) const {
  // A cluster that refuses the secret is not gone, so a cut-over must not go on without it. After a
  // rotation, a restart reads the new secret.
  const std::string problems = client_.connection_problems();
  if (problems.find("differ in cluster-secret") != std::string::npos) return fail(problems);
  Result<topology::TopologyPtr> known = latest();
  const bool is_late = loop_.unix_time() - started_ > Admin::kUsualPatience;
  return !known && is_late && work.needs_sentinels ? Status{known.take_error()} : Status{};
}

Status LiveCluster::run(const Work& work) {
  if (work.stop) loop_.on_signals({SIGINT, SIGTERM}, [&work](int) { work.stop(); });
  io::Timer reporter{loop_};
  reporter.every(1s, [&] {
    Status outcome = check_sentinels(work);
    if (outcome) outcome = work.report();
    if (!outcome) on_done()(std::move(outcome));
  });
  while (!outcome_) loop_.run();
  monitor_.reset();
  return std::move(*outcome_);
}

}  // namespace picket::cli
