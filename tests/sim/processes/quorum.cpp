#include "tests/sim/processes/quorum.hpp"

#include <algorithm>
#include <ctime>

#include "tests/sim/processes/watcher.hpp"

namespace picket::sim {
namespace {

constexpr uint16_t kSentinelCount = 3;

Duration processor_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds{time.tv_sec} + Duration{time.tv_nsec};
}

}  // namespace

std::string shard_name(size_t index) { return fmt::format("shard{}", index); }

std::vector<std::string> shard_names(size_t count) {
  std::vector<std::string> names;
  for (size_t index = 0; index < count; ++index) names.push_back(shard_name(index));
  return names;
}

Quorum::Quorum(World& world, const Config& config) : world_(world), config_(config) {
  for (uint16_t port = 1; port <= kSentinelCount; ++port) {
    Sentinel& sentinel = sentinels.emplace_back();
    sentinel.port = port;
    sentinel.zone = config.zone(port - 1);
    sentinel.disk.id = world.random.id();
    world.after(world.between(1ms, 300ms), [this, &sentinel] { start(sentinel); });
  }
  repeat_topologies();
}

void Quorum::start(Sentinel& sentinel) {
  if (std::exchange(sentinel.up, true)) return;
  const sentinel::Sentinel::Config own{
      .peers = addresses(),
      .shards = shard_names(config_.shards),
      .addresses = {sentinel.address(), sentinel.address()},
      .limits = {.down_after = config_.settings.down_after_milliseconds},
      .hand_over_timeout = 2s,
      .zone = sentinel.zone,
      .policy = {config_.settings.preferred_zone, config_.settings.spare_after_milliseconds}};
  sentinel.core.emplace(own, sentinel.disk, world_.random.next(), world_.clock_of(sentinel));
  sentinel.tick_at = Instant::max();
  perform(sentinel, {});
}

bool Quorum::is_whole() const {
  const topology::TopologyPtr topology = latest();
  const auto votes = [&](const Sentinel& sentinel) {
    return sentinel.up && !sentinel.paused && topology->voter(sentinel.disk.id) != nullptr;
  };
  return topology && topology->voters.size() == sentinels.size() &&
         std::ranges::all_of(sentinels, votes);
}

std::vector<Address> Quorum::addresses() const {
  std::vector<Address> all;
  for (const Sentinel& sentinel : sentinels) all.push_back(sentinel.address());
  return all;
}

void Quorum::call(const Process& from, const topology::Call& call) {
  Sentinel& sentinel = world_.pick(sentinels);
  show(call);
  world_.send(from, sentinel, [this, &sentinel, caller = from.port, call] {
    drive(sentinel, [&](auto& core, Instant now) { return core.on_call(caller, call, now); });
  });
}

void Quorum::connect(Process& process, Watcher* watcher) {
  members_[process.port] = {&process, watcher};
  if (watcher != nullptr || !process.powered) return;
  for (Sentinel& sentinel : sentinels) refuse(process, sentinel);
}

void Quorum::show(const topology::Message& message, size_t copies) const {
  if (on_message) on_message(message, copies);
}

void Quorum::drive(Sentinel& sentinel, Event event) {
  if (config_.timed) sentinel.busy -= processor_time();
  const sentinel::Sentinel::Effects effects = event(*sentinel.core, world_.clock_of(sentinel));
  if (config_.timed) sentinel.busy += processor_time();
  perform(sentinel, effects);
}

void Quorum::perform(Sentinel& sentinel, const sentinel::Sentinel::Effects& effects) {
  if (effects.save) {
    world_.after(world_.between(1ms, 10ms), sentinel, [this, &sentinel, state = *effects.save] {
      sentinel.disk = state;
      drive(sentinel, [](auto& core, Instant now) { return core.on_saved(now); });
    });
  }
  for (const auto& [to, message] : effects.sends) send(sentinel, to, message);
  for (const auto& [caller, reply] : effects.answers) answer(sentinel, caller, reply);
  if (const topology::TopologyPtr& commit = effects.publish) {
    const auto& first = commits_.try_emplace(commit->version, commit).first->second;
    if (first != commit && *first != *commit) {
      world_.report("two documents were committed under one version");
    }
    announce(sentinel, effects);
    // It has no settings or users of its own here.
    world_.after(0s, sentinel, [this, &sentinel, version = commit->configuration.version] {
      drive(sentinel, [&](auto& core, Instant now) { return core.on_adopted({version}, now); });
    });
  }
  const Instant due = sentinel.core->next_tick();
  if (due >= sentinel.tick_at) return;
  sentinel.tick_at = due;
  world_.after(world_.time_until(due, sentinel), sentinel, [this, &sentinel, due] {
    if (sentinel.tick_at != due) return;
    sentinel.tick_at = Instant::max();
    drive(sentinel, [](auto& core, Instant now) { return core.tick(now); });
  });
}

void Quorum::send(Sentinel& from, const Address& to, const topology::Message& message) {
  show(message);
  if (to.port > kSentinelCount) return ping(from, members_.at(to.port));
  Sentinel& peer = sentinels[to.port - 1];
  if (peer.up) {
    world_.send(from, peer, [this, &peer, body = std::get<topology::PeerMessage>(message)] {
      drive(peer, [&](auto& core, Instant now) { return core.on_peer(body, now); });
    });
  } else if (!world_.is_cut(from, peer)) {
    refuse(peer, from);
  }
}

void Quorum::ping(Sentinel& from, const Member& member) {
  Process& process = *member.process;
  if (member.watcher == nullptr) {
    if (process.powered && !world_.is_cut(from, process)) refuse(process, from);
    return;
  }
  world_.send(from, process, [this, &from, &member] {
    if (member.watcher == nullptr) return;
    const topology::Report& report = member.watcher->report();
    if (on_message) show(topology::Pong{report});
    world_.send(*member.process, from, [this, &from, &member, report] {
      drive(from, [&](auto& core, Instant now) {
        return core.on_report(member.process->address(), report, now);
      });
    });
  });
}

void Quorum::answer(const Sentinel& from, uint16_t port, const topology::Answer& answer) {
  show(answer);
  if (!members_.contains(port)) return;
  world_.send(from, *members_[port].process, [&member = members_[port], answer] {
    if (member.watcher != nullptr) member.watcher->on_answer(answer);
  });
}

void Quorum::refuse(const Process& from, Sentinel& to) {
  world_.send(from, to, [this, &from, &to] {
    drive(to, [&](auto& core, Instant now) { return core.on_refused(from.address(), now); });
  });
}

/// Every watcher would make the same of a patch, so it is applied once for them all.
void Quorum::announce(Sentinel& from, const sentinel::Sentinel::Effects& effects) {
  if (effects.patch) {
    show(*effects.patch, members_.size());
    from.watched = patched(*from.watched, *effects.patch).take();
    if (*from.watched != *effects.publish) world_.report("a patch does not give its commit");
  } else {
    show(topology::Publish{effects.publish}, members_.size());
    from.watched = effects.publish;
  }
  publish(from, from.watched);
}

void Quorum::publish(const Sentinel& from, const topology::TopologyPtr& topology) {
  for (const auto& [port, member] : members_) {
    if (member.watcher == nullptr || !member.watcher->is_news(*topology)) continue;
    world_.send(from, *member.process, [&member = member, topology] {
      if (member.watcher != nullptr) member.watcher->on_topology(topology);
    });
  }
}

/// Stands for the greeting that a watcher gets whenever it connects.
void Quorum::repeat_topologies() {
  for (const Sentinel& sentinel : sentinels) {
    if (sentinel.up && !sentinel.paused && sentinel.core->topology()) {
      publish(sentinel, sentinel.core->topology());
    }
  }
  world_.after(200ms, [this] { repeat_topologies(); });
}

}  // namespace picket::sim
