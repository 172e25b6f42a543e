// Random faults, within what the promises cover: between two recoveries only one node of a shard
// may lose data that it had written, unless every write is fsynced, and one sentinel its disk.
#include "tests/sim/cluster.hpp"

namespace picket::sim {
namespace {

constexpr int kRounds = 3;
constexpr Duration kLongestFault = 1500ms;

class Round {
 public:
  explicit Round(Cluster& cluster) : cluster_(cluster), world_(cluster.world) {
    for (shard_ = 0; shard_ < cluster.config.shards; ++shard_) victims_.push_back(&any_node());
  }

  void play() {
    pick_shard();
    if (world_.chance(cluster_.config.log ? 0.1 : 0.5)) lose_disk(victim());
    if (world_.chance(0.1)) lose_disk(any_sentinel());
    if (world_.chance(0.3)) world_.loss = 0.2 * world_.random.fraction();
    for (uint64_t faults = 2 + world_.random.below(12); faults > 0; --faults) {
      if (world_.chance(0.4)) pick_shard();
      if (cluster_.config.shards > 1 && world_.chance(0.7)) order_move();
      // Without a log, the first crash is all that a shard is sure to survive.
      cluster_.config.log&& world_.chance(0.43) ? end_process() : disturb();
      world_.chance(0.4) ? await_change() : world_.run_for(world_.between(10ms, 600ms));
    }
  }

 private:
  void pick_shard() { shard_ = world_.random.below(cluster_.config.shards); }
  Node& victim() { return *victims_[shard_]; }
  Node& any_node() {
    return world_.chance(0.5) ? cluster_.primary(shard_) : cluster_.replica(shard_);
  }
  Sentinel& any_sentinel() {
    return cluster_.sentinels[world_.random.below(cluster_.sentinels.size())];
  }
  Process& any_process() {
    return world_.chance(0.7) ? static_cast<Process&>(any_node()) : any_sentinel();
  }
  Duration span() { return world_.between(100ms, kLongestFault); }

  /// The moments around a commit are the dangerous ones, so many faults are aimed at them.
  void await_change() {
    const auto revision = [this] { return cluster_.shard(shard_).revision; };
    const uint64_t before = revision();
    for (int waited = 0; waited < 700 && revision() == before; ++waited) world_.run_for(1ms);
    if (world_.chance(0.5)) world_.run_for(world_.between(1ms, 100ms));
  }

  void order_move() {
    const uint64_t order = cluster_.committed().move_orders;
    if (world_.chance(0.15)) return cluster_.request(topology::CancelMoves{order});
    const Key first = world_.random.below(cluster_.key_count());
    const Key last = first + world_.random.below(cluster_.key_count() - first);
    const std::string target = Cluster::shard_name(world_.random.below(cluster_.config.shards));
    cluster_.request(topology::StartMoves{order, {{cluster_.slots_of(first, last), target}}});
    world_.run_for(world_.between(5ms, 150ms));
  }

  void end_process() {
    switch (world_.random.below(6)) {
      case 0:
      case 1:
        return crash(any_node());
      case 2:
      case 3:
        return cut_power(cluster_.config.always_fsync ? any_node() : victim());
      case 4:
        return crash_whole_shard();
      default:
        return stop(any_node());
    }
  }

  void disturb() {
    const topology::Shard& shard = cluster_.shard(shard_);
    switch (world_.random.below(9)) {
      case 0:
        return crash(any_sentinel());
      case 1:
        return world_.pause(any_process(), span());
      case 2:
        return isolate(any_process(), true);
      case 3:
        return isolate(any_node(), false);
      case 4:
        return cluster_.request(topology::Failover{shard.name, shard.epoch});
      case 5:
        return disturb_route(&World::cut);
      case 6:
        return any_node().fill_disk(3 * span());
      default:
        return disturb_route(&World::slow_down);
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
  void lose_disk(Node& node) {
    if (cluster_.config.log || world_.chance(0.5)) node.wipe();
    crash(node);
  }
  void stop(Node& node) {
    node.stop();
    world_.after(span(), [&node] { node.start(); });
  }

  void crash_whole_shard() {
    for (Node& node : cluster_.nodes) {
      if (node.shard() != shard_) continue;
      &node == &victim() || cluster_.config.always_fsync ? cut_power(node) : crash(node);
    }
  }

  void crash(Sentinel& sentinel) {
    sentinel.die();
    world_.after(span(), [&cluster = cluster_, &sentinel] { cluster.start(sentinel); });
  }
  void lose_disk(Sentinel& sentinel) {
    crash(sentinel);
    sentinel.disk = {world_.random.id()};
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

  void disturb_route(void (World::*effect)(const Process&, const Process&, Duration)) {
    Process* from = &cluster_.primary(shard_);
    if (world_.chance(0.2)) pick_shard();
    Process* to = world_.chance(0.7) ? &cluster_.replica(shard_) : &any_process();
    if (world_.chance(0.3)) std::swap(from, to);
    (world_.*effect)(*from, *to, 2 * span());
  }

  Cluster& cluster_;
  World& world_;
  size_t shard_ = 0;            ///< The one that the next fault strikes.
  std::vector<Node*> victims_;  ///< By shard: the node that may lose data.
};

}  // namespace

Cluster::Config config_for(uint64_t seed) {
  Random random{~seed};
  const bool log = random.below(10) != 0;
  return {.seed = seed,
          .shards = random.below(3) == 0 ? 2U : 1U,
          .replicas = 1 + random.below(2),
          .log = log,
          .always_fsync = log && random.below(5) == 0,
          .backlog_size = size_t{64} << random.below(8)};
}

std::string run_faults(Cluster& cluster) {
  for (int round = 0; cluster.settle(); ++round) {
    if (round == kRounds) return {};
    Round{cluster}.play();
  }
  const std::string& violation = cluster.promises.violation();
  return violation.empty() ? "the cluster did not recover" : violation;
}

}  // namespace picket::sim
