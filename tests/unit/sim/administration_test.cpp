// The cluster's settings and users, its zones and its spares.
#include "common/topology/overview.hpp"
#include "tests/unit/sim/story.hpp"

namespace picket::sim {
namespace {

topology::Overview overview_of(Cluster& cluster) {
  const Sentinel& sentinel = cluster.quorum.sentinels.front();
  return {sentinel.core->topology(), sentinel.core->health(cluster.world.clock_of(sentinel))};
}

bool soon_warns(Cluster& cluster, std::string_view pattern) {
  const auto matches = [&](const std::string& line) { return glob_match(pattern, line); };
  return cluster.run_until(
      5s, [&] { return std::ranges::any_of(overview_of(cluster).warnings(), matches); }, 20ms);
}

struct TwoProxies : Quiet {
  TwoProxies() { settle(cluster); }
  User at(const Process& server) { return {cluster, server}; }

  Cluster cluster{{.proxies = 2, .clients = false}};
  Proxy& proxy = cluster.proxies.front();
};

}  // namespace

TEST_CASE_METHOD(TwoProxies, "a change is answered only once every process has it") {
  cluster.world.pause(cluster.replica(), 50ms);
  at(proxy).expect({{"CONFIG SET maxmemory 1gb", "OK"}});
  CHECK(!cluster.replica().paused);
  at(proxy).expect({{"ACL SETUSER app on >word +@all", "OK"}});
  for (Node& node : cluster.nodes) CHECK(node.report().adoption.version == 2);
  at(cluster.replica()).expect({{"CONFIG GET maxmemory", "* 1073741824"}, {"AUTH app word", "OK"}});
  at(cluster.proxies.back()).expect({{"AUTH app word", "OK"}});
  const auto& changes = cluster.committed().configuration.changes;
  REQUIRE(changes.size() == 2);
  CHECK(changes[1].text == "ACL SETUSER app on >(hidden) +@all");
}

TEST_CASE_METHOD(TwoProxies, "changes that cross are each applied once, although messages repeat") {
  cluster.world.loss = 0.2;
  std::vector<Caller*> callers;
  for (int i = 0; i < 8; ++i) {
    callers.push_back(&cluster.traffic.dial(cluster.proxies[i % 2].port));
    callers.back()->ask({"ACL", "SETUSER", "app", fmt::format("~{}", i)});
  }
  REQUIRE(
      cluster.run_until(60s, [&] { return std::ranges::none_of(callers, &Caller::is_waiting); }));
  settle(cluster);
  const topology::Configuration& held = cluster.committed().configuration;
  CHECK(held.version == 8);
  CHECK(std::ranges::count(held.users.at(0).value, '~') == 8);
}

TEST_CASE_METHOD(TwoProxies, "a node that loses power starts right with every sentinel down") {
  at(proxy).expect({{"CONFIG SET maxmemory-policy allkeys-lfu", "OK"},
                    {"ACL SETUSER app on >word +@all", "OK"}});
  Node& node = cluster.primary();
  for (Sentinel& sentinel : cluster.quorum.sentinels) sentinel.die();
  node.lose_power();
  node.start();
  at(node).expect({{"CONFIG GET maxmemory-policy", "* allkeys-lfu"}, {"AUTH app word", "OK"}});
}

TEST_CASE_METHOD(TwoProxies, "a node that cannot store a change is named, and tries again") {
  Node& full = cluster.replica();
  full.disk.fails_to_sync = true;
  at(proxy).expect(
      {{"CONFIG SET maxmemory 1gb", "-ERR the change is committed, but*cannot store*"}});
  settle(cluster);
}

TEST_CASE_METHOD(TwoProxies, "a node's own change shows, and lasts until the cluster's next") {
  Node& node = cluster.primary();
  at(proxy).expect({{"CONFIG SET slowlog-max-len 5", "OK"}});
  at(node).expect({{"CONFIG SET slowlog-max-len 6", "OK"}});
  CHECK(soon_warns(cluster, "*slowlog-max-len 6 of its own, in place of the cluster's 5"));
  at(proxy).expect({{"CONFIG SET maxmemory 1gb", "OK"}});
  at(node).expect({{"CONFIG GET slowlog-max-len", "* 6"}});
  at(proxy).expect({{"CONFIG SET slowlog-max-len 5", "OK"}});
  at(node).expect({{"CONFIG GET slowlog-max-len", "* 5"}});
}

TEST_CASE_METHOD(TwoProxies, "no change of users locks the processes out of each other") {
  at(proxy).expect({{"ACL SETUSER default >word", "OK"}});
  cluster.primary().crash();
  at(cluster.proxies.back())
      .expect({{"SET k v", "-NOAUTH*"}, {"AUTH word", "OK"}, {"SET k v", "OK"}});
  CHECK(soon_warns(cluster, "*user default that differs*give all a cluster-secret"));
}

TEST_CASE_METHOD(TwoProxies, "a client that came before a proxy knew the password must log in") {
  at(proxy).expect({{"ACL SETUSER default >word", "OK"}});
  proxy.crash();
  for (Sentinel& sentinel : cluster.quorum.sentinels) cluster.world.cut(sentinel, proxy, 500ms);
  proxy.start();
  const User early = at(proxy);
  early.expect({{"PING", "PONG"}, {"GET k", ""}});
  CHECK(early.is_cut_off());
}

TEST_CASE_METHOD(Quiet,
                 "the preferred zone's replica is promoted, also when a primary is stopped") {
  Config config{.replicas = 2, .zones = 3, .clients = false};
  const size_t preferred = GENERATE(0, 1, 2);
  const bool crashes = GENERATE(false, true);
  config.settings.preferred_zone = config.zone(preferred);
  Cluster cluster{config};
  settle(cluster);
  while (&cluster.primary() == &cluster.nodes[preferred]) {
    cluster.request(topology::Failover{"shard0", cluster.shard().epoch});
    settle(cluster);
  }
  crashes ? cluster.primary().crash() : cluster.primary().stop();
  settle(cluster);
  CHECK(&cluster.primary() == &cluster.nodes[preferred]);
}

TEST_CASE_METHOD(Quiet, "a shard goes on in the zones that are left, and says when that is one") {
  Cluster cluster{{.proxies = 1, .zones = 2}};
  settle(cluster);
  CHECK(soon_warns(cluster, "the sentinels' majority depends on one zone: zone0 has 2 of 3"));
  cluster.isolate("zone1", 10s);
  CHECK(cluster.makes_progress(2s));
  CHECK(soon_warns(cluster, "shard0: every copy that is in sync is in one zone, zone0"));
  settle(cluster);
}

TEST_CASE_METHOD(Quiet, "a proxy reads from the copy in its own zone") {
  Config config{.replicas = 2, .proxies = 3, .zones = 3, .clients = false};
  config.settings.proxy_replica_reads = true;
  Cluster cluster{config};
  settle(cluster);
  for (const Proxy& proxy : cluster.proxies) {
    Node& near = *std::ranges::find(cluster.nodes, proxy.zone, &Node::zone);
    const uint64_t before = near.figure("stats", "keyspace_misses");
    cluster.ask(proxy, {"GET", "nothing"});
    CHECK(near.figure("stats", "keyspace_misses") == before + 1);
  }
}

TEST_CASE_METHOD(Quiet, "a spare in another zone replaces a replica that has long been gone") {
  Config config{.zones = 2, .clients = false};
  config.settings.spare_after_milliseconds = 3s;
  Cluster cluster{config};
  settle(cluster);
  REQUIRE(cluster.ask(cluster.primary(), {"SET", "k", "v"}) == "OK");
  Node& gone = cluster.replica();
  Node& beside = cluster.add_spare(cluster.primary().zone);
  Node& apart = cluster.add_spare(gone.zone);
  beside.start();
  cluster.world.run_for(100ms);
  apart.start();
  gone.crash();
  cluster.world.run_for(2s);
  CHECK(cluster.committed().spares.size() == 2);
  const auto is_in_sync = [&] { return cluster.shard().is_in_sync(apart.member()); };
  REQUIRE(cluster.run_until(5s, is_in_sync));
  CHECK(cluster.committed().nodes.size() == 2);
  CHECK(cluster.committed().spare(beside.member().id) != nullptr);

  apart.crash();
  apart.start();
  REQUIRE(cluster.run_until(5s, is_in_sync));
  CHECK(User{cluster, apart}.soon("GET k", "v"));
}

}  // namespace picket::sim
