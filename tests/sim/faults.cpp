// Random faults, within what the promises cover: between two recoveries only one node may lose data
// that it had written, unless every write is fsynced.
#include "tests/sim/cluster.hpp"

namespace picket::sim {
namespace {

constexpr int kRounds = 3;
constexpr Duration kLongestFault = 1500ms;

class Round {
 public:
  explicit Round(Cluster& cluster) : cluster_(cluster), world_(cluster.world), victim_(any_node()) {}

  void play() {
    if (world_.chance(0.1)) {
      victim_.wipe();
      restart_later(victim_);
    }
    if (world_.chance(0.3)) world_.loss = 0.2 * world_.random.fraction();
    for (uint64_t faults = 2 + world_.random.below(12); faults > 0; --faults) {
      inject();
      world_.chance(0.4) ? await_change() : world_.run_for(world_.between(10ms, 600ms));
    }
  }

 private:
  Node& any_node() { return world_.chance(0.5) ? cluster_.primary() : cluster_.replica(); }
  Sentinel& any_sentinel() {
    return cluster_.sentinels[world_.random.below(cluster_.sentinels.size())];
  }
  Process& any_process() {
    return world_.chance(0.7) ? static_cast<Process&>(any_node()) : any_sentinel();
  }
  Duration span() { return world_.between(100ms, kLongestFault); }

  /// The moments around a commit are the dangerous ones, so many faults are aimed at them.
  void await_change() {
    const uint64_t revision = cluster_.shard().revision;
    for (int waited = 0; waited < 700 && cluster_.shard().revision == revision; ++waited) {
      world_.run_for(1ms);
    }
    if (world_.chance(0.5)) world_.run_for(world_.between(1ms, 100ms));
  }

  void inject() {
    switch (world_.random.below(14)) {
      case 0:
      case 1: return crash(any_node());
      case 2:
      case 3: return cut_power(cluster_.config.always_fsync ? any_node() : victim_);
      case 4: return crash_every_node();
      case 5: return stop(any_node());
      case 6: return crash(any_sentinel());
      case 7: return pause(any_process());
      case 8: return isolate(any_process(), true);
      case 9: return isolate(any_node(), false);
      case 10: return cluster_.request_failover();
      case 11: return disturb_route(&World::cut);
      default: return disturb_route(&World::slow_down);
    }
  }

  void restart_later(Node& node) {
    world_.after(world_.between(5ms, kLongestFault), [&node] { node.start(); });
  }
  void crash(Node& node) {
    node.crash();
    restart_later(node);
  }
  void cut_power(Node& node) {
    node.lose_power();
    restart_later(node);
  }
  void stop(Node& node) {
    node.stop();
    world_.after(span(), [&node] { node.start(); });
  }
  void pause(Process& process) { world_.pause(process, span()); }

  void crash_every_node() {
    for (Node& node : cluster_.nodes) {
      &node == &victim_ || cluster_.config.always_fsync ? cut_power(node) : crash(node);
    }
  }

  void crash(Sentinel& sentinel) {
    sentinel.die();
    world_.after(span(), [&cluster = cluster_, &sentinel] { cluster.start(sentinel); });
  }

  /// Cuts `process` off from the sentinels, and from the nodes as well if `wholly`.
  void isolate(Process& process, bool wholly) {
    const Duration length = span();
    const bool can_send = world_.chance(0.2);
    for (Process* other : cluster_.processes()) {
      if (!wholly && cluster_.node_at(other->address()) != nullptr) continue;
      world_.cut(*other, process, length);
      if (!can_send) world_.cut(process, *other, length);
    }
  }

  void disturb_route(void (World::*disturb)(const Process&, const Process&, Duration)) {
    Process* from = &cluster_.primary();
    Process* to = world_.chance(0.8) ? &cluster_.replica() : &any_process();
    if (world_.chance(0.3)) std::swap(from, to);
    (world_.*disturb)(*from, *to, 2 * span());
  }

  Cluster& cluster_;
  World& world_;
  Node& victim_;
};

}  // namespace

Cluster::Config config_for(uint64_t seed) {
  Random random{~seed};
  return {.seed = seed,
          .replicas = random.below(2) == 0 ? 1 : 2,
          .always_fsync = random.below(5) == 0,
          .backlog_size = size_t{64} << random.below(8)};
}

std::string run_faults(Cluster& cluster) {
  for (int round = 0; cluster.settle(); ++round) {
    if (round == kRounds) return {};
    Round{cluster}.play();
  }
  return cluster.violation().empty() ? "the cluster did not recover" : cluster.violation();
}

}  // namespace picket::sim
