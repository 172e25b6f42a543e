#include <cstdlib>

#include "common/base/log.hpp"
#include "common/base/numbers.hpp"
#include "common/topology/holdings.hpp"
#include "tests/sim/cluster.hpp"
#include "tests/support/catch.hpp"

namespace picket::sim {
namespace {

constexpr std::string_view kNoViolation;

std::optional<uint64_t> number_in_environment(const char* name) {
  const char* text = std::getenv(name);
  if (text == nullptr) return std::nullopt;
  const auto number = to_unsigned(text);
  if (!number) FAIL(name << " must be a whole number");
  return number;
}

struct Quiet {
  Quiet() { log::set_level(log::Level::Off); }
};

/// What the runs went through.
struct Tally {
  void add(const Cluster& cluster) {
    elapsed += cluster.world.elapsed();
    writes += cluster.promises.last_write();
    for (const topology::Shard& shard : cluster.committed().shards) promotions += shard.epoch - 1;
    attempts += cluster.committed().last_attempt;
    hand_offs += cluster.committed().slots_version - 1;
  }

  Duration elapsed{};
  uint64_t writes = 0;
  uint64_t promotions = 0;
  uint64_t attempts = 0;
  uint64_t hand_offs = 0;
};

uint64_t snapshot_syncs(const Node& node) { return node.core().feeds().counters().full; }

}  // namespace

TEST_CASE_METHOD(Quiet, "the promises hold under random faults") {
  const auto replay = number_in_environment("PICKET_SIM_SEED");
  const uint64_t first = replay.value_or(1);
  const uint64_t count = replay ? 1 : number_in_environment("PICKET_SIM_SEEDS").value_or(300);
  if (replay) log::set_level(log::Level::Info);
  Tally tally;
  for (uint64_t seed = first; seed < first + count; ++seed) {
    INFO("replay with PICKET_SIM_SEED=" << seed);
    Cluster cluster{config_for(seed)};
    REQUIRE(run_faults(cluster) == kNoViolation);
    tally.add(cluster);
  }
  fmt::print(
      "{} seeds: {} simulated minutes, {} writes, {} promotions, {} of {} moves handed off\n",
      count, tally.elapsed / 1min, tally.writes, tally.promotions, tally.hand_offs, tally.attempts);
}

TEST_CASE_METHOD(Quiet, "a seed replays exactly") {
  Cluster first{config_for(7)};
  Cluster second{config_for(7)};
  CHECK(run_faults(first) == run_faults(second));
  CHECK(first.promises.acknowledged(0) == second.promises.acknowledged(0));
  CHECK(first.world.elapsed() == second.world.elapsed());
}

TEST_CASE_METHOD(Quiet, "without the gate, a primary that is cut off loses acknowledged writes") {
  Cluster cluster{{.gated = false}};
  REQUIRE(cluster.settle());
  for (Process* other : cluster.processes()) {
    cluster.world.cut(cluster.primary(), *other, 2s);
    cluster.world.cut(*other, cluster.primary(), 2s);
  }
  cluster.world.run_for(2s);
  CHECK(cluster.promises.violation() != kNoViolation);
}

TEST_CASE_METHOD(Quiet, "a primary that restarts empty does not empty its replica") {
  Cluster cluster{{.log = false, .backlog_size = 16}};
  REQUIRE(cluster.settle());
  const std::string before = cluster.promises.acknowledged(0);
  Node& emptied = cluster.primary();
  emptied.crash();
  emptied.start();
  REQUIRE(cluster.settle());
  CHECK(emptied.data().starts_with(before));
  CHECK(snapshot_syncs(cluster.primary()) == 1);
}

TEST_CASE_METHOD(Quiet,
                 "a primary that is stopped hands over first, and returns without a snapshot") {
  Cluster cluster{{}};
  REQUIRE(cluster.settle());
  Node& stopped = cluster.primary();
  stopped.stop();
  cluster.world.run_for(cluster.config.down_after);
  CHECK(!stopped.up);
  CHECK(cluster.shard().handed_over);
  CHECK(cluster.shard().in_sync.size() == 1);
  REQUIRE(cluster.settle());
  CHECK(snapshot_syncs(cluster.primary()) == 0);
}

TEST_CASE_METHOD(Quiet, "a primary whose disk is full hands over, whatever its log lacks") {
  Cluster cluster{{}};
  REQUIRE(cluster.settle());
  Node& full = cluster.primary();
  full.serve(0, true);
  full.fill_disk(30s);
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
  for (Node& node : cluster.nodes) node.fill_disk(50s);
  cluster.world.run_for(20s);
  CHECK(cluster.shard().epoch == epoch);
  first_with_room.fill_disk(0s);
  CHECK(cluster.makes_progress(10s));
  CHECK(&cluster.primary() == &first_with_room);
  CHECK(cluster.shard().epoch == epoch + 1);
}

TEST_CASE_METHOD(Quiet, "a replica gets no snapshot while the in-sync set names it") {
  Cluster cluster{{.log = false, .backlog_size = 16}};
  REQUIRE(cluster.settle());
  Node& primary = cluster.primary();
  const uint64_t before = snapshot_syncs(primary);
  // Without sentinels it cannot be taken out of the set, however far behind it falls.
  for (Sentinel& sentinel : cluster.sentinels) sentinel.die();
  Node& replica = cluster.replica();
  cluster.world.cut(primary, replica, 100s);
  cluster.world.run_for(100s);
  cluster.world.run_for(5s);
  CHECK(snapshot_syncs(primary) == before);
  REQUIRE(cluster.settle());
  CHECK(snapshot_syncs(primary) == before + 1);
}

TEST_CASE_METHOD(Quiet, "a shard serves on with every sentinel down") {
  Cluster cluster{{}};
  REQUIRE(cluster.settle());
  for (Sentinel& sentinel : cluster.sentinels) sentinel.die();
  cluster.world.run_for(5s);
  CHECK(cluster.makes_progress(500ms));
}

TEST_CASE_METHOD(Quiet, "a primary does not blame its replica for its own pause") {
  Cluster cluster{{}};
  REQUIRE(cluster.settle());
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
    REQUIRE(cluster.settle());
    const Duration began = cluster.world.elapsed();
    cluster.world.pause(cluster.replica(), 600ms);
    cluster.world.run_for(600ms);
    REQUIRE(cluster.shard().in_sync.size() == 1);
    REQUIRE(cluster.settle());
    absences.push_back(cluster.world.elapsed() - began);
  }
  CHECK(absences[3] > absences[1] + 1s);
  CHECK(absences[4] > absences[3] + 1s);
}

TEST_CASE_METHOD(Quiet, "after every node has crashed, the shard waits for each copy") {
  Cluster cluster{{}};
  REQUIRE(cluster.settle());
  Node& first_back = cluster.primary();
  cluster.replica().crash();
  first_back.lose_power();
  first_back.start();
  CHECK(!cluster.makes_progress(3s));
  CHECK(cluster.settle());
}

TEST_CASE_METHOD(Quiet, "a failover tells the watchers of no other shard") {
  Cluster cluster{{.shards = 8}};
  REQUIRE(cluster.settle());
  std::set<uint64_t> versions;
  cluster.on_control_message = [&](const topology::Message& message, size_t /*copies*/) {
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

TEST_CASE_METHOD(Quiet, "a move outlives the primaries of both its shards") {
  Cluster cluster{{.shards = 2}};
  REQUIRE(cluster.settle());
  cluster.request(topology::StartMoves{0, {{cluster.slots_of(0, 1), "shard1"}}});
  while (cluster.committed().last_attempt == 0) cluster.world.run_for(1ms);
  cluster.primary(0).crash();
  cluster.primary(1).lose_power();
  REQUIRE(cluster.settle());
  CHECK(cluster.committed().last_attempt > 1);
  CHECK(cluster.is_among(0, holdings_of(cluster.shard(1))));
}

}  // namespace picket::sim
