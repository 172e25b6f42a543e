// Random faults, within what the promises cover: between two recoveries only one node of a shard
// may lose data that it had written, unless every write is fsynced, and one sentinel its disk.
#include "tests/sim/faults.hpp"

#include "common/base/log.hpp"
#include "common/configuration/draft.hpp"
#include "common/topology/holdings.hpp"
#include "tests/sim/backups/backups.hpp"
#include "tests/sim/tampering.hpp"

namespace picket::sim {
namespace {

constexpr int kRounds = 2;
constexpr Duration kLongestFault = 1500ms;

class Faults {
 public:
  explicit Faults(Cluster& cluster) : cluster_(cluster), world_(cluster.world) {
    // Without a log, the first crash is all that a shard is sure to survive.
    if (cluster.config.settings.appendonly) {
      consider(2, &Faults::crash_node);
      consider(2, &Faults::cut_power);
      consider(1, &Faults::crash_whole_shard);
      consider(1, &Faults::stop_node);
      consider(1, &Faults::end_node_at_its_disk);
      consider(1, &Faults::fail_fsync);
    }
    consider(1, &Faults::fill_disk);
    consider(1, &Faults::slow_disk);
    consider(1, &Faults::crash_sentinel);
    consider(1, &Faults::pause_process);
    consider(2, &Faults::isolate_process);
    consider(1, &Faults::cut_route);
    consider(2, &Faults::slow_route);
    consider(1, &Faults::reset_connections);
    if (!cluster.proxies.empty()) consider(1, &Faults::end_proxy);
    if (cluster.config.zones > 0) consider(2, &Faults::isolate_zone);
    enabled_.push_back(&Faults::hand_over);
  }

  void play_round() {
    victims_.clear();
    for (shard_ = 0; shard_ < cluster_.config.shards; ++shard_) victims_.push_back(&any_node());
    pick_shard();
    world_.run_for(world_.between(20ms, 300ms));
    if (world_.chance(cluster_.config.settings.appendonly ? 0.15 : 0.5)) lose_disk(victim());
    if (world_.chance(0.1)) lose_disk(world_.pick(cluster_.quorum.sentinels));
    if (world_.chance(0.3)) world_.loss = 0.2 * world_.random.fraction();
    for (uint64_t faults = 2 + world_.random.below(14); faults > 0; --faults) {
      if (world_.chance(0.4)) pick_shard();
      if (cluster_.config.shards > 1 && world_.chance(0.7)) order_move();
      if (world_.chance(0.15)) reconfigure();
      (this->*world_.pick(enabled_))();
      world_.chance(0.4) ? await_change() : world_.run_for(world_.between(10ms, 600ms));
    }
  }

 private:
  using Fault = void (Faults::*)();

  /// A fault that is on in every run hides those that need it to be absent.
  void consider(size_t weight, Fault fault) {
    if (world_.chance(0.6)) enabled_.insert(enabled_.end(), weight, fault);
  }

  void pick_shard() { shard_ = world_.random.below(cluster_.config.shards); }
  Node& victim() { return *victims_[shard_]; }
  Node& any_node() {
    return world_.chance(0.5) ? cluster_.primary(shard_) : cluster_.replica(shard_);
  }
  [[nodiscard]] bool may_lose_power(const Node& node) const {
    return &node == victims_[shard_] || cluster_.config.settings.appendfsync == AppendFsync::Always;
  }
  Process& any_process() {
    if (world_.chance(0.65)) return any_node();
    if (!cluster_.proxies.empty() && world_.chance(0.3)) return world_.pick(cluster_.proxies);
    return world_.pick(cluster_.quorum.sentinels);
  }
  Duration span() { return world_.between(100ms, kLongestFault); }

  /// The moments around a commit are the dangerous ones, so many faults are aimed at them.
  void await_change() {
    const uint64_t before = cluster_.shard(shard_).revision;
    (void)cluster_.run_until(700ms, [&] { return cluster_.shard(shard_).revision != before; });
    if (world_.chance(0.5)) world_.run_for(world_.between(1ms, 100ms));
  }

  // What an operator does.

  void order_move() {
    const uint64_t order = cluster_.committed().move_orders;
    if (world_.chance(0.15)) return cluster_.request(topology::CancelMoves{order});
    // A shard that is drained and refilled is sent the scripts anew.
    topology::Holdings moved;
    if (world_.chance(0.03)) moved = holdings_of(cluster_.shard(shard_));
    do {
      const Group& group = world_.pick(cluster_.traffic.groups);
      const auto last = static_cast<Slot>(group.slot + (world_.chance(0.1) ? 600 : 0));
      moved = moved + (group.db == 0 ? topology::Holdings{.slots = {{group.slot, last}}}
                                     : topology::Holdings{.databases = {uint32_t(group.db)}});
    } while (world_.chance(0.5));
    const std::string target = shard_name(world_.random.below(cluster_.config.shards));
    cluster_.request(topology::StartMoves{order, {{moved, target}}});
    world_.run_for(world_.between(5ms, 150ms));
  }

  void hand_over() {
    const topology::Shard& shard = cluster_.shard(shard_);
    cluster_.request(topology::Failover{shard.name, shard.epoch});
  }

  void reconfigure() {
    configuration::Draft draft{cluster_.committed().configuration, false};
    const std::string number = std::to_string(1 + world_.random.below(9));
    const std::string password = ">" + number;
    const std::string_view words[] = {"app", "on", "resetpass", password};
    (world_.chance(0.2) ? draft.unset("maxmemory-samples") : draft.set("maxmemory-samples", number))
        .take();
    if (world_.chance(0.2)) {
      draft.delete_users(Args{words}.first(1), {}).take();
    } else {
      draft.set_user(words[0], Args{words}.subspan(1), {}, false).take();
    }
    cluster_.request(draft.request(world_.random.next(), "operator", 0));
  }

  // Processes that end.

  void restart_later(Server& server) {
    world_.after(world_.between(5ms, kLongestFault), [&server] { server.start(); });
  }
  void end(Server& server, bool with_its_power) {
    with_its_power ? server.lose_power() : server.crash();
    restart_later(server);
  }
  void stop(Server& server) {
    server.stop();
    world_.after(span(), [&server] { server.start(); });
  }

  void crash_node() { end(any_node(), false); }
  void stop_node() { stop(any_node()); }
  void cut_power() {
    Node& node = any_node();
    end(may_lose_power(node) ? node : victim(), true);
  }
  void crash_whole_shard() {
    for (Node& node : cluster_.nodes) {
      if (node.shard() == shard_) end(node, may_lose_power(node));
    }
  }
  /// Between two steps of a job that takes several, such as a compaction or a start.
  void end_node_at_its_disk() {
    Node& node = any_node();
    node.disk.set_trap(world_.random.below(30),
                       [this, &node, power = may_lose_power(node)] { end(node, power); });
  }
  void lose_disk(Node& node) {
    if (cluster_.config.settings.appendonly || world_.chance(0.5)) node.wipe();
    end(node, false);
  }
  void end_proxy() {
    Proxy& proxy = world_.pick(cluster_.proxies);
    world_.chance(0.4) ? stop(proxy) : end(proxy, world_.chance(0.5));
  }

  void crash(Sentinel& sentinel) {
    log::info("sentinel {} CRASHES", sentinel.port);
    sentinel.die();
    world_.after(span(), [&quorum = cluster_.quorum, &sentinel] { quorum.start(sentinel); });
  }
  void crash_sentinel() { crash(world_.pick(cluster_.quorum.sentinels)); }
  void lose_disk(Sentinel& sentinel) {
    crash(sentinel);
    sentinel.disk = {world_.random.id()};
  }

  // Disks.

  Disk& ailing_disk(std::string_view ailment) {
    Node& node = any_node();
    log::info("the disk of {} {}", node.port, ailment);
    world_.after(2 * span(), [&node] { node.disk.repair(); });
    return node.disk;
  }
  void fill_disk() {
    ailing_disk("FILLS UP").fill_up(world_.random.below(2000), world_.chance(0.6));
  }
  void slow_disk() { ailing_disk("IS SLOW").slow = true; }
  void fail_fsync() { ailing_disk("FAILS TO SYNC").fails_to_sync = true; }

  // Silence.

  void pause_process() { world_.pause(any_process(), span()); }

  /// Cuts a process off from the sentinels, and perhaps from everybody but the clients.
  void isolate_process() {
    const bool wholly = world_.chance(0.5);
    const Process& process = wholly ? any_process() : any_node();
    const Duration length = span();
    const bool can_send = world_.chance(0.2);
    const std::vector<Process*> all = cluster_.processes();
    for (const Process* other :
         std::span{all}.first(wholly ? all.size() : cluster_.quorum.sentinels.size())) {
      world_.cut(*other, process, length);
      if (!can_send) world_.cut(process, *other, length);
    }
  }

  void isolate_zone() { cluster_.isolate(any_node().zone, span()); }

  void disturb_route(void (World::*effect)(const Process&, const Process&, Duration)) {
    Process* from = &cluster_.primary(shard_);
    if (world_.chance(0.2)) pick_shard();
    Process* to = world_.chance(0.7) ? &cluster_.replica(shard_) : &any_process();
    if (world_.chance(0.3)) std::swap(from, to);
    (world_.*effect)(*from, *to, 2 * span());
  }
  void cut_route() { disturb_route(&World::cut); }
  void slow_route() { disturb_route(&World::slow_down); }
  void reset_connections() { cluster_.network.reset_connections(any_node(), 0.6); }

  Cluster& cluster_;
  World& world_;
  std::vector<Fault> enabled_;
  size_t shard_ = 0;            ///< The one that the next fault strikes.
  std::vector<Node*> victims_;  ///< By shard: the node that may lose data.
};

}  // namespace

std::string run_faults(Cluster& cluster) {
  Faults faults{cluster};
  World& world = cluster.world;
  for (int round = 0; cluster.settle() && round < kRounds; ++round) {
    if (round == 0 && cluster.config.features.backups)
      cluster.backups = std::make_shared<Backups>(cluster);
    faults.play_round();
  }
  if (cluster.backups && world.violation().empty()) cluster.backups->finish();
  // A full node might evict the key that is tampered with.
  if (world.violation().empty() && cluster.config.settings.maxmemory == 0 && world.chance(0.1)) {
    const bool audits = cluster.committed().feature_level >= topology::FeatureLevel::Audits;
    audits&& world.chance(0.5) ? spoil_an_idle_key(cluster) : make_a_replay_fail(cluster);
  }
  return cluster.verdict();
}

}  // namespace picket::sim
