#include "node/replication/replicator.hpp"
#include "tests/sim/tampering.hpp"
#include "tests/unit/sim/story.hpp"

namespace picket::sim {
namespace {

uint64_t snapshot_syncs(const Node& node) { return node.replicator().feeds().counters().full; }

/// A replica that misses anything needs a snapshot.
Config forgetful() {
  Config config;
  config.settings.appendonly = false;
  config.settings.repl_backlog_size = 16;
  return config;
}

}  // namespace

TEST_CASE_METHOD(Quiet, "without the gate, a primary that is cut off loses acknowledged writes") {
  Config config;
  config.settings.durability = Durability::Async;
  Cluster cluster{config};
  settle(cluster);
  for (Process* other : cluster.processes()) {
    cluster.world.cut(cluster.primary(), *other, 2s);
    cluster.world.cut(*other, cluster.primary(), 2s);
  }
  cluster.world.run_for(2s);
  CHECK_THAT(cluster.verdict(), Catch::StartsWith("no order of the operations explains"));
}

TEST_CASE_METHOD(Quiet, "a primary that restarts empty does not empty its replica") {
  Cluster cluster{forgetful()};
  settle(cluster);
  REQUIRE(cluster.ask(cluster.primary(), {"SET", "k", "v"}) == "OK");
  Node& emptied = cluster.primary();
  emptied.crash();
  emptied.start();
  settle(cluster);
  CHECK(cluster.ask(emptied, {"GET", "k"}) == "v");
  CHECK(snapshot_syncs(cluster.primary()) == 1);
}

TEST_CASE_METHOD(Quiet,
                 "a primary that is stopped hands over first, and returns without a snapshot") {
  Cluster cluster{{}};
  settle(cluster);
  Node& stopped = cluster.primary();
  stopped.stop();
  cluster.world.run_for(cluster.config.settings.down_after_milliseconds);
  CHECK(!stopped.up);
  CHECK(cluster.shard().handed_over);
  CHECK(cluster.shard().in_sync.size() == 1);
  settle(cluster);
  CHECK(snapshot_syncs(cluster.primary()) == 0);
}

TEST_CASE_METHOD(Quiet, "a primary whose disk is full hands over, whatever its log lacks") {
  Cluster cluster{{}};
  REQUIRE(cluster.settle());
  Node& full = cluster.primary();
  full.disk.fill_up(0, true);
  CHECK(cluster.makes_progress(3s));
  CHECK(&cluster.primary() != &full);
  CHECK(cluster.shard().handed_over);
  CHECK(cluster.settle());
}

TEST_CASE_METHOD(Quiet, "the role stays where it is while every disk is full") {
  Cluster cluster{{.replicas = 2}};
  REQUIRE(cluster.settle());
  const uint64_t epoch = cluster.shard().epoch;
  Node& first_with_room = cluster.replica();
  for (Node& node : cluster.nodes) node.disk.fill_up(0, true);
  cluster.world.run_for(20s);
  CHECK(cluster.shard().epoch == epoch);
  first_with_room.disk.repair();
  CHECK(cluster.makes_progress(10s));
  CHECK(&cluster.primary() == &first_with_room);
  CHECK(cluster.shard().epoch == epoch + 1);
}

TEST_CASE_METHOD(Quiet, "a replica gets no snapshot while the in-sync set names it") {
  Cluster cluster{forgetful()};
  settle(cluster);
  Node& primary = cluster.primary();
  const uint64_t before = snapshot_syncs(primary);
  // Without sentinels it cannot be taken out of the set, however far behind it falls.
  for (Sentinel& sentinel : cluster.quorum.sentinels) sentinel.die();
  Node& replica = cluster.replica();
  cluster.world.cut(primary, replica, 100s);
  cluster.world.run_for(100s);
  cluster.world.run_for(5s);
  CHECK(snapshot_syncs(primary) == before);
  settle(cluster);
  CHECK(snapshot_syncs(primary) == before + 1);
}

TEST_CASE_METHOD(Quiet, "a primary waits for a replica whose addition it has not seen commit") {
  Cluster cluster{{}};
  settle(cluster);
  Node& primary = cluster.primary();
  Node& replica = cluster.replica();
  const auto in_sync = [&] { return cluster.shard().in_sync.size(); };
  replica.crash();
  REQUIRE(cluster.run_until(1s, [&] { return in_sync() == 1; }));
  // The primary hears of the new incarnation, and then nothing more from the sentinels.
  cluster.world.cut(replica, primary, 90ms);
  replica.start();
  cluster.world.run_for(90ms);
  for (Sentinel& sentinel : cluster.quorum.sentinels) cluster.world.cut(sentinel, primary, 250ms);
  REQUIRE(cluster.run_until(100ms, [&] { return in_sync() == 2; }));
  cluster.world.pause(replica, 200ms);
  cluster.network.reset_connections(replica, 1);
  CHECK(cluster.ask(primary, {"SET", "k", "v"}, 0, 120ms).empty());
  settle(cluster);
}

TEST_CASE_METHOD(Quiet, "a shard serves on with every sentinel down") {
  Cluster cluster{{}};
  settle(cluster);
  for (Sentinel& sentinel : cluster.quorum.sentinels) sentinel.die();
  cluster.world.run_for(5s);
  CHECK(cluster.makes_progress(500ms));
}

TEST_CASE_METHOD(Quiet, "a primary does not blame its replica for its own pause") {
  Cluster cluster{{}};
  settle(cluster);
  const uint64_t revision = cluster.shard().revision;
  for (Process* process : cluster.processes()) {
    if (process != &cluster.replica()) cluster.world.pause(*process, 3s);
  }
  cluster.world.run_for(4s);
  CHECK(cluster.makes_progress(500ms));
  CHECK(cluster.shard().revision == revision);
}

TEST_CASE_METHOD(Quiet, "a flapping replica is readmitted later each time") {
  Cluster cluster{{}};
  std::vector<Duration> absences;
  for (int flap = 0; flap < 5; ++flap) {
    settle(cluster);
    const Duration began = cluster.world.elapsed();
    cluster.world.pause(cluster.replica(), 600ms);
    cluster.world.run_for(600ms);
    REQUIRE(cluster.shard().in_sync.size() == 1);
    settle(cluster);
    absences.push_back(cluster.world.elapsed() - began);
  }
  CHECK(absences[3] > absences[1] + 1s);
  CHECK(absences[4] > absences[3] + 1s);
}

TEST_CASE_METHOD(Quiet, "after every node has crashed, the shard waits for each copy") {
  Cluster cluster{{}};
  settle(cluster);
  Node& first_back = cluster.primary();
  cluster.replica().crash();
  first_back.lose_power();
  first_back.start();
  CHECK(!cluster.makes_progress(3s));
  settle(cluster);
}

TEST_CASE_METHOD(Quiet, "a failover tells the watchers of no other shard") {
  Cluster cluster{{.shards = 8}};
  settle(cluster);
  std::set<uint64_t> versions;
  cluster.quorum.on_message = [&](const topology::Message& message, size_t /*copies*/) {
    REQUIRE(!std::holds_alternative<topology::Publish>(message));
    const auto* patch = std::get_if<topology::Patch>(&message);
    if (patch == nullptr) return;
    versions.insert(patch->news.version);
    REQUIRE(patch->news.shards.size() == 1);
    CHECK(patch->news.shards[0].name == "shard3");
    CHECK(patch->news.nodes.empty());
  };
  cluster.primary(3).crash();
  CHECK(cluster.makes_progress(1s));
  CHECK(versions.size() == 2);
}

TEST_CASE_METHOD(Quiet, "a replica whose key was changed behind its primary's back heals") {
  Cluster cluster{{}};
  settle(cluster);
  GENERATE(&make_a_replay_fail, &spoil_an_idle_key)(cluster);
  CHECK(cluster.replica().report().differences == 1);
  settle(cluster);
}

TEST_CASE_METHOD(Quiet, "without the gate, a move still waits for the target's replica") {
  Config config{.shards = 2, .clients = false};
  config.settings.durability = Durability::Async;
  Cluster cluster{config};
  settle(cluster);
  const Group& moved = cluster.traffic.groups[0];
  REQUIRE(cluster.ask(cluster.primary(0), {"SET", moved.key("k"), "v"}) == "OK");
  cluster.world.cut(cluster.primary(1), cluster.replica(1), 200ms);
  cluster.request(topology::StartMoves{0, {{{.slots = {{moved.slot, moved.slot}}}, "shard1"}}});
  REQUIRE(cluster.run_until(5s, [&] { return cluster.owner_of(moved) == 1; }));
  cluster.network.reset_connections(cluster.primary(1), 1);
  cluster.primary(1).wipe();
  settle(cluster);
  CHECK(cluster.ask(cluster.primary(1), {"GET", moved.key("k")}) == "v");
}

TEST_CASE_METHOD(Quiet, "a move outlives the primaries of both its shards") {
  Cluster cluster{{.shards = 2}};
  settle(cluster);
  const Group& moved = cluster.traffic.groups[0];
  cluster.request(topology::StartMoves{0, {{{.slots = {{moved.slot, moved.slot}}}, "shard1"}}});
  while (cluster.committed().last_attempt == 0) cluster.world.run_for(1ms);
  cluster.primary(0).crash();
  cluster.primary(1).lose_power();
  settle(cluster);
  CHECK(cluster.committed().last_attempt > 1);
  CHECK(cluster.owner_of(moved) == 1);
}

}  // namespace picket::sim
