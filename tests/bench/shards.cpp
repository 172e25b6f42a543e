// Measures the sentinels of a large simulated cluster, and prints the figures as JSON.

#include <algorithm>

#include "common/base/log.hpp"
#include "common/base/numbers.hpp"
#include "common/control/codec.hpp"
#include "proto/control.pb.h"
#include "tests/sim/cluster.hpp"

namespace picket::sim {
namespace {

constexpr Duration kPatience = 60s;
constexpr Duration kIdleSpan = 4s;
/// Long enough for a commit to reach every process.
constexpr Duration kSpreadingTime = 20ms;
constexpr size_t kFailovers = 5;

size_t wire_size(const topology::Message& message) {
  wire::Envelope envelope;
  control::encode(message, envelope);
  return envelope.ByteSizeLong();
}

double seconds(Duration span) { return std::chrono::duration<double>(span).count(); }

/// Counts the control plane's work for as long as it lives.
class Meter {
 public:
  explicit Meter(Cluster& cluster) : cluster_(cluster) {
    for (Sentinel& sentinel : cluster.sentinels) sentinel.busy = {};
    cluster.on_control_message = [this](const topology::Message& message, size_t copies) {
      const bool is_heartbeat = std::holds_alternative<topology::Ping>(message) ||
                                std::holds_alternative<topology::Pong>(message);
      (is_heartbeat ? heartbeat_bytes : other_bytes) += copies * wire_size(message);
    };
  }
  ~Meter() { cluster_.on_control_message = nullptr; }

  [[nodiscard]] Duration leader_time() const {
    const auto leader = std::ranges::find_if(
        cluster_.sentinels, [](const Sentinel& one) { return one.core->consensus().is_leader(); });
    INVARIANT(leader != cluster_.sentinels.end());
    return leader->busy;
  }

  size_t heartbeat_bytes = 0;
  size_t other_bytes = 0;

 private:
  Cluster& cluster_;
};

Duration run_until(Cluster& cluster, Duration step, FunctionRef<bool()> done) {
  Duration waited{};
  for (; !done(); waited += step) {
    INVARIANT(waited < kPatience);
    cluster.world.run_for(step);
  }
  return waited;
}

/// Kills the shard's primary. Returns the time until its replica acknowledges a write.
Duration fail_over(Cluster& cluster, size_t shard) {
  const Key key = shard * Cluster::kKeysPerShard;
  const Value before = cluster.promises.revealed(key);
  Node& heir = cluster.replica(shard);
  cluster.primary(shard).crash();
  return run_until(cluster, 1ms, [&] {
    heir.serve(key, true);
    return cluster.promises.revealed(key) != before;
  });
}

void print_idle(Cluster& cluster) {
  const Meter meter(cluster);
  cluster.world.run_for(kIdleSpan);
  fmt::print(R"("idle_bytes_per_second": {}, "idle_cores": {}, )",
             (meter.heartbeat_bytes + meter.other_bytes) / (kIdleSpan / 1s),
             seconds(meter.leader_time()) / seconds(kIdleSpan));
}

void print_mean_failover(Cluster& cluster) {
  const Meter meter(cluster);
  Duration outage{};
  for (size_t i = 0; i < kFailovers; ++i) {
    outage += fail_over(cluster, i * cluster.config.shards / kFailovers);
    cluster.world.run_for(kSpreadingTime);
  }
  fmt::print(R"("failover_bytes": {}, "failover_seconds": {}, "failover_cpu_seconds": {})",
             meter.other_bytes / kFailovers, seconds(outage / kFailovers),
             seconds(meter.leader_time() / kFailovers));
}

void measure(size_t shards) {
  Cluster cluster{{.shards = shards, .down_after = 1s, .clients = false, .timed = true}};
  run_until(cluster, 100ms, [&] { return cluster.is_whole(); });
  // The nodes repeat their requests for a while.
  cluster.world.run_for(1s);
  fmt::print(R"({{"topology_bytes": {}, )",
             wire_size(topology::Publish{cluster.commits().rbegin()->second}));
  print_idle(cluster);
  print_mean_failover(cluster);
  fmt::print("}}\n");
  INVARIANT(cluster.promises.violation().empty());
}

}  // namespace
}  // namespace picket::sim

int main(int argc, char** argv) {
  using namespace picket;
  const uint64_t shards = argc == 2 ? to_unsigned(argv[1]).value_or(0) : 0;
  if (shards < sim::kFailovers || shards > topology::kMaxShards) {
    fmt::print(stderr, "usage: shards_bench SHARDS, from {} to {}\n", sim::kFailovers,
               topology::kMaxShards);
    return 2;
  }
  log::set_level(log::Level::Off);
  sim::measure(shards);
}
