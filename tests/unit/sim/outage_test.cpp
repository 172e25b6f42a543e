// How long clients wait, in simulated time: leases, silent replicas and planned hand-overs.
#include "node/replication/replicator.hpp"
#include "tests/unit/sim/story.hpp"

namespace picket::sim {
namespace {

/// With the default timeout, and no clients but the story's.
Config unhurried(size_t replicas, size_t zones = 0) {
  Config config{.replicas = replicas, .proxies = 1, .zones = zones, .clients = false};
  config.settings.down_after_milliseconds = 1s;
  return config;
}

Duration time_to_write(Cluster& cluster) {
  const Duration began = cluster.world.elapsed();
  REQUIRE(cluster.ask(cluster.proxies.front(), {"SET", "k", "v"}, 0, 5s) == "OK");
  return cluster.world.elapsed() - began;
}

bool is_bound_by_a_lease(Cluster& cluster, const Node& replica) {
  return replica.replicator().local().granted_until > cluster.world.clock_of(replica);
}

}  // namespace

TEST_CASE_METHOD(Quiet, "a replica is bound by a lease only while there are reads") {
  Cluster cluster{unhurried(1)};
  settle(cluster);
  cluster.world.run_for(2s);
  const User user{cluster, cluster.primary()};
  for (int write = 0; write < 20; ++write) {
    user.expect({{"SET k v", "OK"}});
    CHECK(!is_bound_by_a_lease(cluster, cluster.replica()));
  }
  const Duration began = cluster.world.elapsed();
  user.expect({{"GET k", "v"}});
  CHECK(cluster.world.elapsed() - began < 15ms);
  cluster.world.run_for(500ms);
  CHECK(is_bound_by_a_lease(cluster, cluster.replica()));
  cluster.world.run_for(1s);
  CHECK(!is_bound_by_a_lease(cluster, cluster.replica()));
}

TEST_CASE_METHOD(Quiet, "reads work when a replica's round trip is longer than the lease") {
  Cluster cluster{unhurried(1)};
  settle(cluster);
  const User user{cluster, cluster.primary()};
  user.expect({{"SET k v", "OK"}});
  const uint64_t revision = cluster.shard().revision;
  cluster.world.slow_down(cluster.primary(), cluster.replica(), 100s);
  cluster.world.slow_down(cluster.replica(), cluster.primary(), 100s);
  for (int read = 0; read < 20; ++read) {
    user.expect({{"GET k", "v"}});
    cluster.world.run_for(read * 100ms);
  }
  CHECK(cluster.shard().revision == revision);
}

TEST_CASE_METHOD(Quiet, "a restarted node honours the lease of a primary of the first release") {
  Cluster cluster{unhurried(1)};
  settle(cluster);
  Node& replica = cluster.replica();
  replica.crash();
  replica.start();
  cluster.world.run_for(120ms);
  CHECK(is_bound_by_a_lease(cluster, replica));
}

TEST_CASE_METHOD(Quiet, "a frozen replica is left behind soon, if the shard can do without it") {
  struct Case {
    size_t replicas;
    size_t zones;
    size_t min_replicas;
    bool is_soon;
  };
  const Case given = GENERATE(Case{2, 0, 0, true}, Case{2, 3, 0, true}, Case{1, 0, 0, false},
                              Case{2, 2, 0, false}, Case{2, 0, 2, false});
  Config config = unhurried(given.replicas, given.zones);
  config.settings.min_replicas_to_write = given.min_replicas;
  Cluster cluster{config};
  settle(cluster);
  // Of two zones, this one is alone in the second.
  Node& frozen = cluster.nodes[1];
  while (&cluster.primary() == &frozen) {
    cluster.request(topology::Failover{"shard0", cluster.shard().epoch});
    settle(cluster);
  }
  cluster.world.pause(frozen, 3s);
  const Duration stall = time_to_write(cluster);
  CHECK((given.is_soon ? stall < 200ms : stall > 900ms));
  for (int write = 0; write < 30; ++write) {
    cluster.world.run_for(50ms);
    if (given.min_replicas == 0) CHECK(time_to_write(cluster) < 50ms);
  }
  settle(cluster);
}

TEST_CASE_METHOD(Quiet, "a primary whose zone is cut off is replaced from another") {
  Config config = unhurried(2, 3);
  config.seed = GENERATE(1, 2, 3, 4, 5, 6);
  config.proxies = 3;
  Cluster cluster{config};
  settle(cluster);
  while (cluster.primary().zone == cluster.proxies.front().zone) {
    cluster.request(topology::Failover{"shard0", cluster.shard().epoch});
    settle(cluster);
  }
  const uint64_t epoch = cluster.shard().epoch;
  cluster.isolate(cluster.primary().zone, 10s);
  CHECK(cluster.run_until(2s, [&] { return cluster.shard().epoch > epoch; }));
  // A simulated node asks any sentinel, so it may first try the one that is cut off.
  CHECK(time_to_write(cluster) < 1s);
  settle(cluster);
}

TEST_CASE_METHOD(Quiet, "replicas that fall silent together get the whole timeout") {
  Cluster cluster{unhurried(2)};
  settle(cluster);
  const uint64_t revision = cluster.shard().revision;
  for (Node& node : cluster.nodes) {
    if (&node != &cluster.primary()) cluster.world.pause(node, 500ms);
  }
  CHECK(time_to_write(cluster) > 400ms);
  CHECK(cluster.shard().revision == revision);
}

TEST_CASE_METHOD(Quiet,
                 "a primary serves until its hand-over is committed, and then voids its lease") {
  Config config = unhurried(2);
  config.settings.lease_milliseconds = 2s;
  Cluster cluster{config};
  settle(cluster);
  Node& old = cluster.primary();
  const uint64_t epoch = cluster.shard().epoch;
  cluster.request(topology::Failover{"shard0", epoch});
  REQUIRE(cluster.run_until(
      1s, [&] { return cluster.shard().successor.has_value(); }, 100us));
  bool has_held = false;
  REQUIRE(cluster.run_until(
      1s,
      [&] {
        has_held |= cluster.shard().epoch == epoch && old.replicator().is_handing_over();
        return cluster.shard().epoch > epoch;
      },
      100us));
  CHECK(!has_held);
  CHECK(is_bound_by_a_lease(cluster, cluster.primary()));
  CHECK(time_to_write(cluster) < 100ms);
}

TEST_CASE_METHOD(Quiet, "a successor waits out the lease of a primary that has not heard of it") {
  Config config = unhurried(1);
  config.clients = true;
  config.settings.lease_milliseconds = 300ms;
  Cluster cluster{config};
  settle(cluster);
  Node& old = cluster.primary();
  const uint64_t epoch = cluster.shard().epoch;
  cluster.quorum.on_message = [&](const topology::Message& message, size_t /*copies*/) {
    const auto* call = std::get_if<topology::Call>(&message);
    if (call == nullptr || !std::holds_alternative<topology::HandOver>(call->request)) return;
    for (Sentinel& sentinel : cluster.quorum.sentinels) cluster.world.cut(sentinel, old, 5s);
  };
  cluster.request(topology::Failover{"shard0", epoch});
  cluster.world.run_for(2s);
  CHECK(cluster.shard().epoch == epoch + 1);
  CHECK(old.thinks_it_is_primary());
  CHECK(cluster.makes_progress(2s));
  settle(cluster);
}

}  // namespace picket::sim
