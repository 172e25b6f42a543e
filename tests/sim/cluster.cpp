#include "tests/sim/cluster.hpp"

namespace picket::sim {

namespace {

constexpr uint16_t kSentinelCount = 3;
constexpr uint16_t kFirstNodePort = 11;
/// Longer than the longest probation of a flapping replica.
constexpr Duration kSettlingTime = 60s;

}  // namespace

Cluster::Cluster(const Config& chosen) : config(chosen), world(chosen.seed) {
  for (uint16_t port = 1; port <= kSentinelCount; ++port) {
    Sentinel& sentinel = sentinels.emplace_back();
    sentinel.port = port;
    sentinel.disk.id = world.random.id();
    world.after(world.between(1ms, 300ms), [this, &sentinel] { start(sentinel); });
  }
  for (int i = 0; i <= config.replicas; ++i) {
    Node& node = nodes.emplace_back(*this, kFirstNodePort + i);
    world.after(world.between(1ms, 300ms), [&node] { node.start(); });
  }
  for (Process* process : processes()) process->clock_rate = 0.95 + 0.1 * world.random.fraction();
  repeat_topologies();
  run_clients();
}

Cluster::~Cluster() {
  for (Node& node : nodes) node.crash();
}

repl::Options Cluster::node_options() const {
  return {.gated = config.gated,
          .always_fsync = config.always_fsync,
          .member_timeout = kDownAfter,
          .backlog_size = config.backlog_size};
}

void Cluster::start(Sentinel& sentinel) {
  if (std::exchange(sentinel.up, true)) return;
  sentinel::Sentinel::Config own{.shards = {kShard},
                                 .addresses = {sentinel.address(), sentinel.address()},
                                 .limits = {.down_after = kDownAfter},
                                 .hand_over_timeout = 2s};
  for (const Sentinel& peer : sentinels) own.peers.push_back(peer.address());
  sentinel.core.emplace(own, sentinel.disk, world.random.next(), world.clock_of(sentinel));
  sentinel.tick_at = Instant::max();
  perform(sentinel, {});
}

void Cluster::perform(Sentinel& sentinel, const sentinel::Sentinel::Effects& effects) {
  if (effects.save) {
    world.after(world.between(1ms, 10ms), sentinel, [this, &sentinel, state = *effects.save] {
      sentinel.disk = state;
      perform(sentinel, sentinel.core->on_saved(world.clock_of(sentinel)));
    });
  }
  for (const auto& [to, message] : effects.sends) send(sentinel, to, message);
  if (const topology::TopologyPtr& commit = effects.publish) {
    const auto& first = commits_.try_emplace(commit->version, commit).first->second;
    if (*first != *commit) report("two documents were committed under one version");
    committed_ = commits_.rbegin()->second;
    publish(sentinel, commit);
  }
  const Instant due = sentinel.core->next_tick();
  if (due >= sentinel.tick_at) return;
  sentinel.tick_at = due;
  world.after(due - world.clock_of(sentinel), sentinel, [this, &sentinel, due] {
    if (sentinel.tick_at != due) return;
    sentinel.tick_at = Instant::max();
    const Instant now = world.clock_of(sentinel);
    perform(sentinel, now < due ? sentinel::Sentinel::Effects{} : sentinel.core->tick(now));
  });
}

void Cluster::send(Sentinel& from, const Address& to, const topology::Message& message) {
  Node* node = node_at(to);
  Process& target = node != nullptr ? *node : static_cast<Process&>(sentinels[to.port - 1]);
  if (!target.up) {
    if (!target.powered || world.is_cut(from, target)) return;
    return world.send(target, from, [this, &from, to] {
      perform(from, from.core->on_refused(to, world.clock_of(from)));
    });
  }
  if (node != nullptr) {
    return world.send(from, *node, [this, &from, node, to] {
      world.send(*node, from, [this, &from, to, report = node->report()] {
        perform(from, from.core->on_report(to, report, world.clock_of(from)));
      });
    });
  }
  world.send(from, target, [this, &peer = sentinels[to.port - 1], message] {
    perform(peer, peer.core->on_peer(std::get<topology::PeerMessage>(message), world.clock_of(peer)));
  });
}

void Cluster::publish(const Sentinel& from, const topology::TopologyPtr& topology) {
  for (Node& node : nodes) {
    world.send(from, node, [&node, topology] { node.on_topology(topology); });
  }
}

/// Stands for the greeting that a watcher gets whenever it connects.
void Cluster::repeat_topologies() {
  for (const Sentinel& sentinel : sentinels) {
    if (sentinel.up && !sentinel.paused && sentinel.core->topology()) {
      publish(sentinel, sentinel.core->topology());
    }
  }
  world.after(200ms, [this] { repeat_topologies(); });
}

void Cluster::call(Node& from, topology::Request request) {
  Sentinel& sentinel = sentinels[world.random.below(sentinels.size())];
  const topology::Call call{world.random.next(), std::move(request)};
  world.send(from, sentinel, [this, &sentinel, caller = from.port, call] {
    perform(sentinel, sentinel.core->on_call(caller, call, world.clock_of(sentinel)));
  });
}

void Cluster::request_failover() { call(replica(), topology::Failover{kShard, shard().epoch}); }

void Cluster::run_clients() {
  for (Node& node : nodes) node.serve(world.chance(0.4));
  world.after(world.between(2ms, 30ms), [this] { run_clients(); });
}

void Cluster::check_reply(const Node& node, std::string_view revealed, size_t must_reveal) {
  if (revealed.starts_with(acknowledged_)) {
    acknowledged_ += revealed.substr(acknowledged_.size());
  } else if (!acknowledged_.starts_with(revealed)) {
    report(fmt::format("node {} contradicts an acknowledged write", node.port));
  } else if (revealed.size() < must_reveal) {
    report(fmt::format("node {} answered without an acknowledged write", node.port));
  }
}

void Cluster::check_overwrite(const Node& node, std::string_view snapshot) {
  const bool counted_on = config.gated && shard().names(node.member().id);
  if (counted_on && node.data().starts_with(acknowledged_) && !snapshot.starts_with(acknowledged_)) {
    report(fmt::format("node {} gave up acknowledged writes while in the in-sync set", node.port));
  }
}

void Cluster::report(std::string_view problem) {
  if (violation_.empty()) violation_ = fmt::format("at {} ms {}", to_millis(world.elapsed()), problem);
}

bool Cluster::is_whole() {
  return committed_ && shard().in_sync.size() == nodes.size() && !shard().successor &&
         std::ranges::all_of(nodes, [this](const Node& node) {
           return node.up && !node.paused && shard().is_in_sync(node.member());
         });
}

bool Cluster::makes_progress(Duration patience) {
  const uint64_t last_begun = last_value_;
  for (const Duration end = world.elapsed() + patience; world.elapsed() < end;) {
    world.run_for(5ms);
    const size_t newest = acknowledged_.rfind('w');
    if (newest != std::string::npos && std::stoull(acknowledged_.substr(newest + 1)) > last_begun) {
      return true;
    }
  }
  return false;
}

bool Cluster::settle() {
  world.heal();
  const Duration end = world.elapsed() + kSettlingTime;
  // Requests in flight are settled only once the cluster has been whole for a while.
  for (int calm = 0; calm < 8; calm = is_whole() && makes_progress(500ms) ? calm + 1 : 0) {
    if (world.elapsed() > end || !violation_.empty()) return false;
    world.run_for(100ms);
    for (Sentinel& sentinel : sentinels) start(sentinel);
    for (Node& node : nodes) node.start();
  }
  return violation_.empty();
}

Node* Cluster::node_at(const Address& address) {
  return address.port >= kFirstNodePort ? &nodes.at(address.port - kFirstNodePort) : nullptr;
}

Node& Cluster::primary() { return *node_at(committed_->primary_of(shard())->addresses.peer); }

Node& Cluster::replica() {
  const size_t distance = 1 + world.random.below(nodes.size() - 1);
  return nodes[(primary().port - kFirstNodePort + distance) % nodes.size()];
}

std::vector<Process*> Cluster::processes() {
  std::vector<Process*> all;
  for (Sentinel& sentinel : sentinels) all.push_back(&sentinel);
  for (Node& node : nodes) all.push_back(&node);
  return all;
}

}  // namespace picket::sim
