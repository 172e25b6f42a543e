#include "sentinel/core/forced_quorum.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/sentinel/world.hpp"

namespace picket::sentinel::test {
namespace {

RegisterProxy proxy_named(World& world, const std::string& id) {
  world.nodes[id].report.member.id = id;
  return {{id, {World::node_address(id), World::node_address(id)}}};
}

}  // namespace

TEST_CASE("no cluster is founded until every sentinel has answered blank") {
  World world;
  world.start(0);
  world.start(1);
  world.run_for(10s);
  CHECK(!world.formed());
  world.start(2);
  world.run_until([&] { return world.formed(); });
  CHECK(world.topology().voters.size() == 3);
  CHECK(world.shard().slot_count() == 16384);
}

TEST_CASE("a wiped first sentinel joins its old cluster instead of founding another") {
  World world;
  World::form(world);
  const std::string cluster = world.topology().cluster_id;
  world.wipe(0);
  world.start(0);
  world.run_until([&] { return world.voters_are_the_running_sentinels(); });
  CHECK(world.machines[0].core->topology()->cluster_id == cluster);
}

TEST_CASE("commits survive crashes, lost messages and partitions") {
  for (uint64_t seed = 1; seed <= 40; ++seed) {
    CAPTURE(seed);
    const int size = seed % 2 == 0 ? 3 : 5;
    World world(seed, size);
    World::form(world);
    world.loss = 0.15;
    world.delay = 1ms * (1 + world.random.below(120));
    world.fsync = 1ms * (1 + world.random.below(120));
    for (int round = 0; round < 30; ++round) {
      const int index = static_cast<int>(world.random.below(size));
      World::Machine& machine = world.machines[index];
      if (!machine.core) {
        world.start(index);
      } else if (machine.cut_off || world.random.below(2) == 0) {
        machine.cut_off = !machine.cut_off;
      } else {
        world.kill(index);
        if (world.random.below(2) == 0) world.start(index);
      }
      const RegisterProxy change = proxy_named(world, fmt::format("p{}", round));
      if (round % 3 == 0) world.tell(static_cast<int>(world.random.below(size)), change);
      world.run_for(1ms * world.random.below(700));
    }
    world.loss = 0;
    for (int i = 0; i < size; ++i) {
      world.machines[i].cut_off = false;
      if (!world.machines[i].core) world.start(i);
    }
    CHECK(world.ask(proxy_named(world, "last")).outcome == Outcome::Done);
  }
}

TEST_CASE("a leader is elected even if each fsync takes longer than an election should") {
  World world;
  World::form(world);
  world.fsync = 3s;
  world.kill(world.leader());
  world.run_until([&] { return world.leader() >= 0; });
  const uint64_t term = world.topology().term;
  world.run_for(20s);
  CHECK(world.topology().term == term);
}

TEST_CASE("a follower that was cut off does not unseat the leader when it returns") {
  World world;
  World::form(world);
  const uint64_t term = world.topology().term;
  World::Machine& follower = world.machines[(world.leader() + 1) % 3];
  follower.cut_off = true;
  world.run_for(10s);
  follower.cut_off = false;
  world.run_for(5s);
  CHECK(follower.core->consensus().term() == term);
  CHECK(world.primary() == "a");
}

TEST_CASE("a leader without a quorum steps down and commits nothing") {
  World world;
  World::form(world);
  const int old = world.leader();
  world.machines[old].cut_off = true;
  world.tell(old, proxy_named(world, "p"));
  world.run_for(3s);
  CHECK(!world.machines[old].core->consensus().is_leader());
  CHECK(world.topology().proxies.empty());
}

TEST_CASE("failover is quick, also when the sentinel leader goes with the primary") {
  for (uint64_t seed = 1; seed <= 50; ++seed) {
    CAPTURE(seed);
    World world(seed);
    World::form(world);
    world.run_for(1ms * world.random.below(400));
    const auto promoted = [&] { return world.primary() == "b"; };
    if (seed % 2 == 0) {
      world.kill(world.leader());
      world.kill_node("a");
      CHECK(to_millis(world.run_until(promoted)) < 50);
    } else {
      world.machines[world.leader()].cut_off = true;
      world.nodes["a"].state = World::Node::Frozen;
      const Duration took = world.run_until(promoted);
      CHECK((took > 790ms && took < 1020ms));
    }
  }
}

TEST_CASE("a blank majority cannot outvote the one sentinel that remembers") {
  World world;
  World::form(world);
  const uint64_t version = world.topology().version;
  for (const int index : {0, 1}) {
    world.wipe(index);
    world.start(index);
  }
  world.kill_node("a");
  world.run_for(20s);
  CHECK(world.topology().version == version);
  CHECK(!world.machines[0].core->consensus().latest());

  world.kill(2);
  world.machines[2].disk = force_new_quorum(world.machines[2].disk, {});
  world.start(2);
  world.run_until([&] { return world.voters_are_the_running_sentinels(); });
  world.run_until([&] { return world.primary() == "b"; });
}

TEST_CASE("a forced quorum starts from the latest document that a node recalls") {
  World world;
  World::form(world);
  const SentinelState behind = world.machines[0].disk;
  world.kill_node("a");
  world.run_until([&] { return world.primary() == "b"; });
  auto foreign = std::make_shared<Topology>(*behind.document);
  foreign->cluster_id = "other";
  foreign->term += 100;
  const SentinelState forced =
      force_new_quorum(behind, {std::make_shared<Topology>(world.topology()), foreign});
  CHECK(forced.document->shards == world.topology().shards);
  CHECK(forced.document->version > world.topology().version);
}

TEST_CASE("three sentinels grow to five, and shrink again") {
  World world(1, 5);
  for (const int index : {0, 1, 2}) {
    world.machines[index].peers.resize(3);
    world.start(index);
  }
  world.run_until([&] { return world.formed(); });
  world.start(3);
  world.start(4);
  world.run_until([&] { return world.voters_are_the_running_sentinels(); });
  CHECK(world.ask(Forget{"sentinel:4"}).text == "sentinel sentinel:4 is up; stop it first");

  world.kill(0);
  world.kill(1);
  world.run_for(1s);
  world.tell(2, Forget{"sentinel:1"});
  world.tell(2, Forget{"sentinel:2"});
  world.run_until([&] { return world.voters_are_the_running_sentinels(); });
}

TEST_CASE("the name of the proxy moves to one that is alive") {
  World world;
  World::form(world);
  world.ask(proxy_named(world, "p"));
  world.ask(proxy_named(world, "q"));
  world.run_for(1s);
  world.kill_node("p");
  world.run_for(100ms);
  CHECK(world.topology().proxies.front().id == "q");
  CHECK(world.machines[0].events.back() == "+switch-master picket p 6379 q 6379");
}

TEST_CASE("a sentinel that was paused blames nobody for the silence") {
  World world;
  World::form(world);
  Sentinel& core = *world.machines[0].core;
  const Instant thawed = core.next_tick() + 5s;
  core.on_refused(World::node_address("a"), thawed);
  core.tick(thawed);
  CHECK(core.detector().votes().empty());
  while (core.next_tick() <= thawed + 1s) core.tick(core.next_tick());
  CHECK(core.detector().votes().size() == 2);
}

}  // namespace picket::sentinel::test
