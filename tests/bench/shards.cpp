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
    for (Sentinel& sentinel : cluster.quorum.sentinels) sentinel.busy = {};
    cluster.quorum.on_message = [this](const topology::Message& message, size_t copies) {
      const bool is_heartbeat = std::holds_alternative<topology::Ping>(message) ||
                                std::holds_alternative<topology::Pong>(message);
      (is_heartbeat ? heartbeat_bytes : other_bytes) += copies * wire_size(message);
    };
  }
  ~Meter() { cluster_.quorum.on_message = nullptr; }

  [[nodiscard]] Duration leader_time() const {
    const auto leader = std::ranges::find_if(cluster_.quorum.sentinels, [](const Sentinel& one) {
      return one.core->consensus().is_leader();
    });
    INVARIANT(leader != cluster_.quorum.sentinels.end());
    return leader->busy;
  }

  size_t heartbeat_bytes = 0;
  size_t other_bytes = 0;

 private:
  Cluster& cluster_;
};

/// Kills the shard's primary. Returns the time until its replica acknowledges a write.
Duration fail_over(Cluster& cluster, size_t shard) {
  const Duration began = cluster.world.elapsed();
  const Node& heir = cluster.replica(shard);
  cluster.primary(shard).crash();
  INVARIANT(cluster.run_until(kPatience, [&] { return heir.thinks_it_is_primary(); }));
  const Group& group = cluster.traffic.groups[shard * Traffic::kGroupsPerShard];
  INVARIANT(cluster.ask(heir, {"SET", group.key("k"), "v"}, 0, kPatience) == "OK");
  return cluster.world.elapsed() - began;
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
  Config config{.shards = shards, .clients = false, .timed = true};
  config.settings.down_after_milliseconds = 1s;
  Cluster cluster{config};
  INVARIANT(cluster.run_until(
      kPatience, [&] { return cluster.flaw().empty(); }, 100ms));
  // The nodes repeat their requests for a while.
  cluster.world.run_for(1s);
  fmt::print(R"({{"topology_bytes": {}, )", wire_size(topology::Publish{cluster.quorum.latest()}));
  print_idle(cluster);
  print_mean_failover(cluster);
  fmt::print("}}\n");
  INVARIANT(cluster.world.violation().empty());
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
