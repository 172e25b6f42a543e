#include "tests/sim/cluster.hpp"

#include <algorithm>
#include <ctime>

#include "common/topology/holdings.hpp"

namespace picket::sim {

namespace {

constexpr uint16_t kSentinelCount = 3;
constexpr uint16_t kFirstNodePort = 11;
constexpr uint16_t kSlotsBetweenKeys = 8;
/// Longer than the longest probation of a flapping replica.
constexpr Duration kSettlingTime = 60s;
/// Requests in flight are settled only once the cluster has been whole for a while.
constexpr Duration kCalm = 800ms;

std::vector<std::string> shard_names(size_t count) {
  std::vector<std::string> names;
  for (size_t index = 0; index < count; ++index) names.push_back(Cluster::shard_name(index));
  return names;
}

Duration processor_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds{time.tv_sec} + Duration{time.tv_nsec};
}

}  // namespace

Cluster::Cluster(const Config& chosen)
    : config(chosen), world(chosen.seed), promises(world, chosen.shards, key_count()) {
  for (uint16_t port = 1; port <= kSentinelCount; ++port) {
    Sentinel& sentinel = sentinels.emplace_back();
    sentinel.port = port;
    sentinel.disk.id = world.random.id();
    world.after(world.between(1ms, 300ms), [this, &sentinel] { start(sentinel); });
  }
  const auto shards = topology::spread_over(shard_names(config.shards));
  for (size_t shard = 0; shard < config.shards; ++shard) {
    for (size_t key = 0; key < kKeysPerShard; ++key) {
      slots_.push_back(shards[shard].slots[0].first + key * kSlotsBetweenKeys);
    }
    for (size_t copy = 0; copy <= config.replicas; ++copy) {
      Node& node = nodes.emplace_back(*this, kFirstNodePort + nodes.size(), shard);
      world.after(world.between(1ms, 300ms), [&node] { node.start(); });
    }
  }
  for (Process* process : processes()) process->clock_rate = 0.95 + 0.1 * world.random.fraction();
  repeat_topologies();
  if (config.clients) run_clients();
}

Cluster::~Cluster() {
  for (Node& node : nodes) node.crash();
}

std::string Cluster::shard_name(size_t index) { return fmt::format("shard{}", index); }

repl::Options Cluster::node_options() const {
  return {.gated = config.gated,
          .always_fsync = config.always_fsync,
          .member_timeout = config.down_after,
          .backlog_size = config.backlog_size};
}

void Cluster::start(Sentinel& sentinel) {
  if (std::exchange(sentinel.up, true)) return;
  sentinel::Sentinel::Config own{.shards = shard_names(config.shards),
                                 .addresses = {sentinel.address(), sentinel.address()},
                                 .limits = {.down_after = config.down_after},
                                 .hand_over_timeout = 2s};
  for (const Sentinel& peer : sentinels) own.peers.push_back(peer.address());
  sentinel.core.emplace(own, sentinel.disk, world.random.next(), world.clock_of(sentinel));
  sentinel.tick_at = Instant::max();
  perform(sentinel, {});
}

void Cluster::show(const topology::Message& message, size_t copies) const {
  if (on_control_message) on_control_message(message, copies);
}

void Cluster::drive(Sentinel& sentinel, Event event) {
  if (config.timed) sentinel.busy -= processor_time();
  const sentinel::Sentinel::Effects effects = event(*sentinel.core, world.clock_of(sentinel));
  if (config.timed) sentinel.busy += processor_time();
  perform(sentinel, effects);
}

void Cluster::perform(Sentinel& sentinel, const sentinel::Sentinel::Effects& effects) {
  if (effects.save) {
    world.after(world.between(1ms, 10ms), sentinel, [this, &sentinel, state = *effects.save] {
      sentinel.disk = state;
      drive(sentinel, [](auto& core, Instant now) { return core.on_saved(now); });
    });
  }
  for (const auto& [to, message] : effects.sends) send(sentinel, to, message);
  for (const auto& [caller, answer] : effects.answers) show(answer);
  if (const topology::TopologyPtr& commit = effects.publish) {
    const auto& first = commits_.try_emplace(commit->version, commit).first->second;
    if (first != commit && *first != *commit) {
      promises.report("two documents were committed under one version");
    }
    announce(sentinel, effects);
  }
  const Instant due = sentinel.core->next_tick();
  if (due >= sentinel.tick_at) return;
  sentinel.tick_at = due;
  world.after(world.time_until(due, sentinel), sentinel, [this, &sentinel, due] {
    if (sentinel.tick_at != due) return;
    sentinel.tick_at = Instant::max();
    drive(sentinel, [](auto& core, Instant now) { return core.tick(now); });
  });
}

void Cluster::send(Sentinel& from, const Address& to, const topology::Message& message) {
  show(message);
  Node* node = node_at(to);
  const Process& target = node != nullptr ? static_cast<Process&>(*node) : sentinels[to.port - 1];
  if (!target.up) {
    if (target.powered && !world.is_cut(from, target)) refuse(target, from);
  } else if (node != nullptr) {
    world.send(from, *node, [this, &from, node] {
      const topology::Pong pong{node->report()};
      show(pong);
      world.send(*node, from, [this, &from, node, report = pong.report] {
        drive(from, [&](auto& core, Instant now) {
          return core.on_report(node->address(), report, now);
        });
      });
    });
  } else {
    Sentinel& peer = sentinels[to.port - 1];
    world.send(from, peer, [this, &peer, body = std::get<topology::PeerMessage>(message)] {
      drive(peer, [&](auto& core, Instant now) { return core.on_peer(body, now); });
    });
  }
}

void Cluster::refuse(const Process& from, Sentinel& to) {
  world.send(from, to, [this, &from, &to] {
    drive(to, [&](auto& core, Instant now) { return core.on_refused(from.address(), now); });
  });
}

void Cluster::hang_up(const Node& node) {
  for (Sentinel& sentinel : sentinels) refuse(node, sentinel);
}

/// Every watcher would make the same of a patch, so it is applied once for them all.
void Cluster::announce(Sentinel& from, const sentinel::Sentinel::Effects& effects) {
  if (effects.patch) {
    show(*effects.patch, nodes.size());
    from.watched = patched(*from.watched, *effects.patch).take();
    if (*from.watched != *effects.publish) promises.report("a patch does not give its commit");
  } else {
    show(topology::Publish{effects.publish}, nodes.size());
    from.watched = effects.publish;
  }
  publish(from, from.watched);
}

void Cluster::publish(const Sentinel& from, const topology::TopologyPtr& topology) {
  for (Node& node : nodes) {
    if (!node.is_news(*topology)) continue;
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

void Cluster::call(const Process& from, topology::Request request) {
  Sentinel& sentinel = sentinels[world.random.below(sentinels.size())];
  const topology::Call call{world.random.next(), std::move(request)};
  show(call);
  world.send(from, sentinel, [this, &sentinel, caller = from.port, call] {
    drive(sentinel, [&](auto& core, Instant now) { return core.on_call(caller, call, now); });
  });
}

void Cluster::request(topology::Request request) { call(operator_, std::move(request)); }

/// Each node is asked for the keys that start at its own shard and at the next.
void Cluster::run_clients() {
  for (Node& node : nodes) {
    const Key key = node.shard() * kKeysPerShard + world.random.below(2 * kKeysPerShard);
    node.serve(key % key_count(), world.chance(0.4));
  }
  world.after(world.between(1ms, 20ms), [this] { run_clients(); });
}

topology::Holdings Cluster::slots_of(Key first, Key last) const {
  return {.slots = {{slots_[first], slots_[last]}}};
}

bool Cluster::is_among(Key key, const topology::Holdings& holdings) const {
  return contains(holdings, 0, slots_[key]);
}

void Cluster::check_overwrite(const Node& node, std::string_view snapshot) {
  const std::string& acknowledged = promises.acknowledged(node.shard());
  const bool counted_on = config.gated && shard(node.shard()).names(node.member().id);
  if (counted_on && node.data().starts_with(acknowledged) && !snapshot.starts_with(acknowledged)) {
    promises.report(fmt::format("node {} gave up acknowledged writes while in sync", node.port));
  }
}

bool Cluster::is_whole() {
  if (commits_.empty() || !committed().moves.empty()) return false;
  const auto votes = [this](const Sentinel& sentinel) {
    return sentinel.up && !sentinel.paused && committed().voter(sentinel.disk.id) != nullptr;
  };
  const auto is_in_sync = [this](Node& node) {
    const topology::Shard& own = shard(node.shard());
    return node.up && !node.paused && own.is_in_sync(node.member()) && !own.successor &&
           !node.mover().has_leftovers() && primary(node.shard()).data().starts_with(node.data());
  };
  return committed().voters.size() == sentinels.size() && std::ranges::all_of(sentinels, votes) &&
         std::ranges::all_of(nodes, is_in_sync);
}

bool Cluster::makes_progress(Duration patience) {
  const Value last_begun = promises.last_write();
  const Duration end = world.elapsed() + patience;
  for (Key key = 0; key < key_count(); ++key) {
    while (promises.revealed(key) <= last_begun) {
      if (world.elapsed() >= end) return false;
      world.run_for(1ms);
    }
  }
  return true;
}

bool Cluster::settle() {
  world.heal();
  const Duration end = world.elapsed() + kSettlingTime;
  for (Duration calm{}; calm < kCalm;) {
    if (world.elapsed() > end || !promises.violation().empty()) return false;
    const size_t commits_before = commits_.size();
    world.run_for(100ms);
    for (Sentinel& sentinel : sentinels) start(sentinel);
    for (Node& node : nodes) node.start();
    calm = commits_.size() == commits_before && is_whole() ? calm + 100ms : 0s;
  }
  return makes_progress(5s) && promises.violation().empty();
}

Node* Cluster::node_at(const Address& address) {
  return address.port >= kFirstNodePort ? &nodes.at(address.port - kFirstNodePort) : nullptr;
}

Node& Cluster::primary(size_t index) {
  return *node_at(committed().primary_of(shard(index))->addresses.peer);
}

Node& Cluster::replica(size_t index) {
  const size_t copies = config.replicas + 1;
  const size_t distance = 1 + world.random.below(config.replicas);
  return nodes[index * copies + (primary(index).port - kFirstNodePort + distance) % copies];
}

std::vector<Process*> Cluster::processes() {
  std::vector<Process*> all;
  for (Sentinel& sentinel : sentinels) all.push_back(&sentinel);
  for (Node& node : nodes) all.push_back(&node);
  return all;
}

}  // namespace picket::sim
