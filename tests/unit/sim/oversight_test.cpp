// What an operator at one proxy sees of the whole cluster's clients, and how they are held up.
#include "tests/unit/sim/story.hpp"

namespace picket::sim {
namespace {

/// Keys that start with {b} are the first shard's, and {a} the second's.
struct Overseen : Quiet {
  Overseen() { settle(cluster); }

  User here() { return {cluster, cluster.proxies.front()}; }
  User elsewhere() { return {cluster, cluster.proxies.back()}; }

  Cluster cluster{{.shards = 2, .proxies = 2, .clients = false}};
};

}  // namespace

TEST_CASE_METHOD(Overseen, "a pause holds the writes at every proxy, also across a failover") {
  const User writer = elsewhere();
  here().expect({{"SET {b}k old", "OK"}, {"CLIENT PAUSE 600000 WRITE", "OK"}});
  writer.caller.ask({"SET", "{b}k", "new"});
  cluster.primary().crash();
  cluster.world.run_for(3s);
  CHECK(writer.caller.is_waiting());
  here().expect({{"GET {b}k", "old"}, {"CLIENT UNPAUSE", "OK"}});
  CHECK(here().soon("GET {b}k", "new"));
}

TEST_CASE_METHOD(Overseen, "a client that is unblocked takes no element afterwards") {
  const User waiter = here();
  const std::string unblock = "CLIENT UNBLOCK " + waiter("CLIENT ID");
  waiter.caller.ask({"BLPOP", "{b}q", GENERATE("{b}other", "{a}other"), "0"});
  cluster.world.run_for(100ms);
  here().expect({{unblock, "1"}});
  REQUIRE(cluster.run_until(1s, [&] { return !waiter.caller.is_waiting(); }));
  here().expect({{unblock, "0"}, {"RPUSH {b}q x", "1"}, {"LRANGE {b}q 0 -1", "x"}});
}

TEST_CASE_METHOD(Overseen, "a monitor sees each request once, wherever it comes in") {
  const User monitor = here();
  monitor.caller.subscribe({"MONITOR"});
  REQUIRE(cluster.run_until(1s, [&] { return !monitor.caller.is_waiting(); }));
  here().expect({{"SET {b}k near", "OK"}});
  elsewhere().expect({{"SET {b}k far", "OK"}});
  User{cluster, cluster.primary()}.expect({{"SET {b}k direct", "OK"}});
  for (const std::string value : {"near", "far", "direct"}) {
    CHECK(monitor.hears("*" + value + "*"));
    const auto shows = [&](const std::string& line) { return glob_match("*" + value + "*", line); };
    CHECK(std::ranges::count_if(monitor.caller.heard, shows) == 1);
  }
}

TEST_CASE_METHOD(Overseen, "the reports of a proxy cover every shard") {
  here().expect(
      {{"FLUSHALL", "OK"}, {"SET {a}k 1", "OK"}, {"CONFIG SET slowlog-log-slower-than 0", "OK"}});
  elsewhere().expect({{"CLIENT SETNAME app", "OK"}, {"SET {b}k 2", "OK"}, {"GET {a}k", "1"}});
  here().expect({{"SLOWLOG GET 100", "*SET {b}k 2 * app shard=shard0*"},
                 {"SLOWLOG GET 100", "*GET {a}k * app shard=shard1*"},
                 {"MEMORY STATS", "*keys.count 2 *"},
                 {"MEMORY DOCTOR", "# shard0*# shard1*"}});
}

}  // namespace picket::sim
