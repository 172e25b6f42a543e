#include "tests/unit/sentinel/world.hpp"

#include "common/base/log.hpp"
#include "tests/support/catch.hpp"

namespace picket::sentinel::test {
namespace {

void check_descends(const Topology& earlier, const Topology& later) {
  REQUIRE(earlier.term <= later.term);
  REQUIRE(earlier.cluster_id == later.cluster_id);
  REQUIRE(earlier.feature_level <= later.feature_level);
  for (const Shard& shard : earlier.shards) {
    const Shard* next = later.shard(shard.name);
    if (next && *next != shard) REQUIRE(next->revision > shard.revision);
  }
  // These tests never remove a proxy that is up, so each one stands for a change that must last.
  for (const ProxyRecord& proxy : earlier.proxies) REQUIRE(later.proxy(proxy.id));
}

/// What a sentinel of the first release makes of a message.
PeerMessage as_first_release(PeerMessage message) {
  if (auto* replicate = std::get_if<Replicate>(&message.body)) {
    replicate->raised_document = nullptr;
    // It would drop the level.
    if (replicate->document) REQUIRE(replicate->document->feature_level == FeatureLevel::Initial);
  }
  return message;
}

}  // namespace

World::World(uint64_t seed, int size) : random(seed), machines(size) {
  log::set_level(log::Level::Off);
  for (Machine& machine : machines) {
    machine.disk.id = random.id();
    for (int i = 0; i < size; ++i) machine.peers.push_back(sentinel_address(i));
  }
}

void World::form(World& world, const std::vector<std::string>& replicas) {
  for (int i = 0; i < std::ssize(world.machines); ++i) world.start(i);
  world.start_node("a", {.has_data = true});
  std::vector<Member> members{world.member("a")};
  for (const std::string& name : replicas) {
    world.start_node(name);
    members.push_back(world.member(name));
  }
  world.ask(SetInSync{"s", world.shard().revision, world.member("a"), members});
  world.run_for(500ms);
}

void World::start(int index) {
  Machine& machine = machines[index];
  ++machine.run;
  machine.core.emplace(
      Sentinel::Config{.peers = machine.peers, .shards = {"s"}, .offer = machine.offer},
      machine.disk, random.next(), now_);
}

void World::kill(int index) {
  machines[index].core.reset();
  if (!machines[index].cut_off) refuse_everyone(sentinel_address(index));
}

void World::wipe(int index) {
  kill(index);
  machines[index].disk = {random.id()};
}

Reply World::start_node(const std::string& name, RegisterNode request, Report report) {
  Member& member = request.node.member;
  if (member.id.empty()) member.id = name;
  member.incarnation = nodes[name].report.member.incarnation + 1;
  report.member = member;
  nodes[name] = {report};
  if (request.node.shard.empty()) request.node.shard = "s";
  request.node.addresses = {node_address(name), node_address(name)};
  return ask(request);
}

void World::kill_node(const std::string& name) {
  nodes[name].state = Node::Killed;
  refuse_everyone(node_address(name));
}

Member World::member(const std::string& name) const { return nodes.at(name).report.member; }

void World::refuse_everyone(const Address& address) {
  for (int i = 0; i < std::ssize(machines); ++i)
    later(delay, i, [this, address](Sentinel& core) { return core.on_refused(address, now_); });
}

void World::tell(int index, const Request& request) {
  const Call call{++last_call_, request};
  later(delay, index, [this, call](Sentinel& core) { return core.on_call(1, call, now_); });
}

Reply World::ask(const Request& request) {
  const Call call{++last_call_, request};
  for (size_t attempt = 0; !replies_.contains(call.id); ++attempt) {
    REQUIRE(attempt < 300);
    later(delay, static_cast<int>(attempt % machines.size()),
          [this, call](Sentinel& core) { return core.on_call(1, call, now_); });
    const Instant deadline = now_ + 200ms;
    while (now_ < deadline && !replies_.contains(call.id)) step(deadline);
  }
  return replies_.at(call.id);
}

void World::later(Duration longest, int index, Step step) {
  const auto run = [this, index, step = std::move(step), run = machines[index].run] {
    Machine& machine = machines[index];
    if (machine.core && machine.run == run) perform(index, step(*machine.core));
  };
  agenda_.emplace(now_ + Duration(random.below(longest.count())), run);
}

void World::perform(int index, const Sentinel::Effects& effects) {
  if (effects.save) {
    later(fsync, index, [this, index, state = *effects.save](Sentinel& core) {
      machines[index].disk = state;
      return core.on_saved(now_);
    });
  }
  if (effects.publish) record(effects.publish);
  for (const auto& [to, message] : effects.sends) send(index, to, message);
  for (const auto& [caller, answer] : effects.answers) replies_.emplace(answer.id, answer.reply);
  for (const Event& event : effects.events)
    machines[index].events.push_back(event.channel + " " + event.text);
}

void World::send(int from, const Address& to, const Message& message) {
  if (machines[from].cut_off || random.fraction() < loss) return;
  const Step refuse = [this, to](Sentinel& core) { return core.on_refused(to, now_); };
  if (const auto* letter = std::get_if<PeerMessage>(&message)) {
    const int index = to.port - 1;
    if (machines[index].cut_off) return;
    if (!machines[index].core) return later(delay, from, refuse);
    const bool is_old = machines[index].offer.supports == FeatureLevel::Initial;
    later(delay, index,
          [this, copy = is_old ? as_first_release(*letter) : *letter](Sentinel& core) {
            return core.on_peer(copy, now_);
          });
  } else if (const Node& node = nodes[to.host]; node.state == Node::Up) {
    later(delay, from, [this, to, report = node.report](Sentinel& core) {
      return core.on_report(to, report, now_);
    });
  } else if (node.state == Node::Killed) {
    later(delay, from, refuse);
  }
}

void World::record(const TopologyPtr& commit) {
  const auto [place, is_new] = commits_.emplace(commit->version, commit);
  if (!is_new) {
    REQUIRE(*place->second == *commit);
    return;
  }
  if (place != commits_.begin()) check_descends(*std::prev(place)->second, *commit);
  if (std::next(place) != commits_.end()) check_descends(*commit, *std::next(place)->second);
}

void World::step(Instant limit) {
  Instant next = agenda_.empty() ? limit : std::min(limit, agenda_.begin()->first);
  for (const Machine& machine : machines) {
    if (machine.core) next = std::min(next, machine.core->next_tick());
  }
  now_ = next;
  for (int i = 0; i < std::ssize(machines); ++i) {
    auto& core = machines[i].core;
    if (core && core->next_tick() <= now_) perform(i, core->tick(now_));
  }
  if (!agenda_.empty() && agenda_.begin()->first <= now_)
    agenda_.extract(agenda_.begin()).mapped()();
}

void World::run_for(Duration span) {
  for (const Instant end = now_ + span; now_ < end;) step(end);
}

Duration World::run_until(const std::function<bool()>& condition) {
  const Instant began = now_;
  while (!condition()) {
    if (now_ >= began + 60s) FAIL("the condition did not come true");
    step(began + 60s);
  }
  return now_ - began;
}

int World::leader() const {
  for (int i = 0; i < std::ssize(machines); ++i) {
    const Machine& machine = machines[i];
    if (machine.core && !machine.cut_off && machine.core->consensus().can_propose()) return i;
  }
  return -1;
}

bool World::voters_are_the_running_sentinels() const {
  size_t running = 0;
  for (const Machine& machine : machines) {
    if (!machine.core) continue;
    ++running;
    const TopologyPtr& seen = machine.core->topology();
    if (!seen || !seen->voter(machine.disk.id) || seen->voters != topology().voters) return false;
  }
  return running == topology().voters.size();
}

}  // namespace picket::sentinel::test
