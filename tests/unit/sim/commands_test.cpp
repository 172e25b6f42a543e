// What the commands about a cluster, a proxy or a connection answer, also across a failover.
#include "common/catalog/slot.hpp"
#include "tests/unit/sim/story.hpp"

namespace picket::sim {
namespace {

/// Two shards and a proxy. Keys that start with {b} are the first shard's, and {a} the second's.
struct TwoShards : Quiet {
  TwoShards() { settle(cluster); }

  User at(const Process& server) { return {cluster, server}; }
  void fail_over(size_t shard) {
    cluster.primary(shard).crash();
    settle(cluster);
  }
  void move_b() {
    const uint16_t slot = slot_of("b");
    cluster.request(topology::StartMoves{0, {{{.slots = {{slot, slot}}}, "shard1"}}});
    settle(cluster);
  }

  Cluster cluster{{.shards = 2, .proxies = 1, .clients = false}};
  Proxy& proxy = cluster.proxies.front();
};

}  // namespace

TEST_CASE_METHOD(TwoShards, "a node tells cluster clients where keys are") {
  Node& primary = cluster.primary();
  const std::string id = primary.member().id;
  const std::string slot = std::to_string(slot_of("b"));
  at(primary).expect({{"SET {b}k v", "OK"},
                      {"GET {a}k", fmt::format("-MOVED * sim:{}", cluster.primary(1).port)},
                      {"MGET {a}k {b}k", "-CROSSSLOT*"},
                      {"EVAL \"return redis.call('GET', 'a')\" 0", "-ERR*non local key*"},
                      {"CLUSTER MYID", id},
                      {"CLUSTER MYSHARDID", "shard0"},
                      {"CLUSTER KEYSLOT b", slot},
                      {"CLUSTER COUNTKEYSINSLOT " + slot, "1"},
                      {"CLUSTER GETKEYSINSLOT " + slot + " 9", "{b}k"},
                      {"CLUSTER REPLICAS " + id, cluster.replica().member().id + "*slave*"},
                      {"CLUSTER COUNT-FAILURE-REPORTS " + id, "0"},
                      {"CLUSTER MEET sim 1", "-ERR the sentinels keep*"},
                      {"CLUSTER FORGET " + id, "-ERR*"},
                      {"REPLICAOF NO ONE", "-ERR REPLICAOF not allowed*"},
                      {"CONFIG SET cluster-enabled no", "-ERR*"},
                      {"ASKING", "OK"}});
  at(cluster.replica()).expect({{"GET {b}k", "-MOVED*"}, {"READONLY", "OK"}, {"GET {b}k", "v"}});
}

TEST_CASE_METHOD(TwoShards, "either node of a shard can ask for a hand-over, and SHUTDOWN does") {
  Node& first = cluster.primary();
  Node& second = cluster.replica();
  at(second).expect({{"FAILOVER", "-ERR*"}, {"CLUSTER FAILOVER FORCE", "OK"}});
  settle(cluster);
  REQUIRE(&cluster.primary() == &second);
  at(second).expect(
      {{"CLUSTER FAILOVER", "-ERR*"}, {fmt::format("FAILOVER TO sim {}", first.port), "OK"}});
  settle(cluster);
  REQUIRE(&cluster.primary() == &first);
  at(first).expect({{"SHUTDOWN", ""}});
  settle(cluster);
  CHECK(&cluster.primary() == &second);
  CHECK(cluster.shard().handed_over);
}

TEST_CASE_METHOD(TwoShards, "a proxy answers about a connection as a lone Redis does") {
  at(proxy).expect({{"PING", "PONG"},
                    {"ECHO hi", "hi"},
                    {"SELECT 99999", "-ERR DB index is out of range"},
                    {"CLUSTER INFO", "-ERR*cluster support disabled"},
                    {"CLUSTER KEYSLOT b", std::to_string(slot_of("b"))},
                    {"COMMAND GETKEYS SET k v", "k"},
                    {"NOSUCH", "-ERR unknown command*"},
                    {"GET", "-ERR wrong number*"},
                    {"SHUTDOWN", "-ERR*"},
                    {"CLIENT NO-EVICT on", "OK"},
                    {"CLIENT REPLY on", "OK"},
                    {"HELLO 3 SETNAME me", "*proto 3*"},
                    {"HSET h f v", "1"},
                    {"HGETALL h", "f v"},
                    {"CLIENT INFO", "*name=me*"},
                    {"RESET", "RESET"},
                    {"QUIT", "OK"},
                    {"PING", ""}});
}

TEST_CASE_METHOD(TwoShards,
                 "a proxy's operator sees and ends its clients, and sets up the shards") {
  const User victim = at(proxy);
  const std::string id = victim("CLIENT ID");
  at(proxy).expect({{"CLIENT LIST ID " + id, "id=" + id + " *"},
                    {"CLIENT LIST TYPE normal", "*id=" + id + " *"},
                    {"CLIENT KILL nowhere:1", "-ERR No such client"},
                    {"CLIENT KILL TYPE normal USER default SKIPME yes ID " + id, "1"},
                    {"CONFIG SET maxmemory 1gb proxy-hold-milliseconds 9000", "OK"},
                    {"CONFIG GET maxmemory proxy-hold-*", "maxmemory 1073741824 * 9000"},
                    {"CONFIG RESETSTAT", "OK"},
                    {"CONFIG REWRITE", "-ERR*"},
                    {"SLOWLOG RESET", "OK"},
                    {"SLOWLOG GET", ""},
                    {"LATENCY LATEST", ""},
                    {"INFO everything", "*maxmemory:2147483648*"}});
  CHECK(victim.is_cut_off());
}

TEST_CASE_METHOD(TwoShards, "the rules of a proxy's user hold in scripts on any primary") {
  const User admin = at(proxy);
  admin.expect({{"ACL SETUSER guest on >word +@all ~{b}mine", "OK"}});
  const User guest = at(proxy);
  guest.expect({{"AUTH guest word", "OK"}, {"ACL WHOAMI", "guest"}, {"GET other", "-NOPERM*"}});
  fail_over(0);
  guest.expect({{"EVAL \"return redis.call('INCR', KEYS[1])\" 1 {b}mine", "1"},
                {"EVAL \"return redis.call('INCR', '{b}other')\" 1 {b}mine", "-*permissions*"}});
  admin.expect({{"ACL LOG 1", "*object other*"}, {"ACL DELUSER guest", "1"}});
  CHECK(guest.is_cut_off());
}

TEST_CASE_METHOD(TwoShards, "a proxy puts together what the shards answer") {
  at(proxy).expect({{"MSET {a}k 1 {b}k 2", "OK"},
                    {"SADD {a}s x y", "2"},
                    {"SADD {b}s y z", "2"},
                    {"SINTER {a}s {b}s", "y"},
                    {"COPY {a}k {b}copy", "1"},
                    {"XADD {a}e 1-1 f v", "1-1"},
                    {"XREAD STREAMS {a}e {b}e 0 0", "{a}e 1-1 f v"},
                    {"XREAD BLOCK 10 STREAMS {a}e $", "nil"},
                    {"SCRIPT LOAD \"return 1\"", "e0e1f9fabfc9d4800c877a703b823ac0578ff8db"},
                    {"SCRIPT EXISTS e0e1f9fabfc9d4800c877a703b823ac0578ff8db", "1"},
                    {"SCRIPT KILL", "-NOTBUSY*"},
                    {"FUNCTION DELETE none", "-ERR Library not found"},
                    {"MULTI", "OK"},
                    {"ECHO local", "QUEUED"},
                    {"EVALSHA e0e1f9fabfc9d4800c877a703b823ac0578ff8db 1 {b}k", "QUEUED"},
                    {"EXEC", "local 1"},
                    {"MULTI", "OK"},
                    {"GET {a}k", "QUEUED"},
                    {"GET {b}k", "QUEUED"},
                    {"EXEC", "1 2"},
                    {"MULTI", "OK"},
                    {"DISCARD", "OK"},
                    {"FLUSHALL", "OK"},
                    {"DBSIZE", "0"}});
}

TEST_CASE_METHOD(TwoShards, "commands that a proxy splits are put together across a failover") {
  const User user = at(proxy);
  user.expect({{"CONFIG SET proxy-split-commands yes", "OK"}, {"MSET {a}k 1 {b}k 2", "OK"}});
  cluster.primary().crash();
  user.expect({{"MGET {b}k {a}none {a}k", "2 nil 1"}, {"DEL {a}k {b}k {b}none", "2"}});
}

TEST_CASE_METHOD(TwoShards, "a proxy reads at the primary when the replica falls silent") {
  const User user = at(proxy);
  user.expect({{"SET {b}k v", "OK"}, {"READONLY", "OK"}, {"GET {b}k", "v"}});
  cluster.world.pause(cluster.replica(), 5s);
  user.expect({{"GET {b}k", "v"}});
}

TEST_CASE_METHOD(TwoShards, "a large stream with a group, and a large filter, move while in use") {
  const User user = at(proxy);
  user.expect(
      {{"EVAL \"for i = 1, 1500 do redis.call('XADD', KEYS[1], i, 'f', i) end\" 1 {b}s", "nil"},
       {"XGROUP CREATE {b}s g 0", "OK"},
       {"XREADGROUP GROUP g reader COUNT 1200 STREAMS {b}s >", "*1200-0*"},
       {"XDEL {b}s 7", "1"},
       {"BF.RESERVE {b}f 0.01 200000", "OK"},
       {"BF.ADD {b}f kept", "1"}});
  at(cluster.primary(0)).expect({{"CONFIG SET move-rate-limit 100000", "OK"}});
  const uint16_t slot = slot_of("b");
  cluster.request(topology::StartMoves{0, {{{.slots = {{slot, slot}}}, "shard1"}}});
  // The copy takes some seconds, and each value is written to all the while.
  for (int id = 101; id <= 140; ++id) {
    user.expect({{fmt::format("XACK {{b}}s g {}", id), "1"},
                 {fmt::format("XDEL {{b}}s {}", id), "1"},
                 {fmt::format("XCLAIM {{b}}s g passing 0 {} JUSTID", id + 100), "*-0"},
                 {"XGROUP DELCONSUMER {b}s g passing", "1"},
                 {fmt::format("BF.ADD {{b}}f {}", id), "1"}});
    cluster.world.run_for(150ms);
  }
  settle(cluster);
  at(cluster.primary(1))
      .expect({{"XLEN {b}s", "1459"},
               {"XPENDING {b}s g", "1120 1-0 1200-0 reader 1120"},
               {"XREADGROUP GROUP g reader COUNT 1 STREAMS {b}s >", "*1201-0*"},
               {"BF.MEXISTS {b}f kept 101 120 140 other", "1 1 1 1 0"}});
}

TEST_CASE_METHOD(TwoShards, "a large document and a large sketch move while in use") {
  const User user = at(proxy);
  user.expect(
      {{"EVAL \"redis.call('JSON.SET', KEYS[1], '.', '[' .. ('7,'):rep(2999) .. '7]')\" 1 {b}j",
        "nil"},
       {"CMS.INITBYDIM {b}m 20000 2", "OK"}});
  at(cluster.primary(0)).expect({{"CONFIG SET move-rate-limit 100000", "OK"}});
  const uint16_t slot = slot_of("b");
  cluster.request(topology::StartMoves{0, {{{.slots = {{slot, slot}}}, "shard1"}}});
  for (int count = 1; count <= 30; ++count) {
    user.expect({{"JSON.ARRPOP {b}j . 0", "7"}, {"CMS.INCRBY {b}m a 1", std::to_string(count)}});
    cluster.world.run_for(150ms);
  }
  settle(cluster);
  at(cluster.primary(1)).expect({{"JSON.ARRLEN {b}j", "2970"}, {"CMS.QUERY {b}m a", "30"}});
}

TEST_CASE_METHOD(TwoShards, "subscriptions at a proxy outlive a failover and a move") {
  const User listener = at(proxy);
  listener.caller.subscribe({"SUBSCRIBE", "news"});
  listener.expect({{"PSUBSCRIBE n*", "psubscribe n* 2"},
                   {"SSUBSCRIBE {b}news", "ssubscribe {b}news 1"},
                   {"PING", "pong*"},
                   {"GET k", "-ERR*only*"}});
  fail_over(0);
  move_b();
  at(proxy).expect({{"PUBLISH news one", "*"},
                    {"SPUBLISH {b}news two", "1"},
                    {"PUBSUB CHANNELS", "news"},
                    {"PUBSUB NUMPAT", "1"}});
  CHECK(listener.hears("message news one"));
  CHECK(listener.hears("pmessage n\\* news one"));
  CHECK(listener.hears("smessage {b}news two"));
  listener.expect({{"UNSUBSCRIBE", "unsubscribe news 1"},
                   {"PUNSUBSCRIBE n*", "punsubscribe n* 0"},
                   {"SUNSUBSCRIBE", "sunsubscribe {b}news 0"},
                   {"GET k", "nil"}});
}

TEST_CASE_METHOD(TwoShards,
                 "a client that waits at a proxy is served after a failover and a move") {
  std::string popped;
  at(proxy).caller.ask({"BLPOP", "{b}list", "0"}, [&](const resp::Value* reply) {
    popped = reply != nullptr ? Model::read_reply({"BLPOP"}, *reply) : "no reply";
  });
  cluster.world.run_for(100ms);
  fail_over(0);
  move_b();
  at(proxy).expect({{"RPUSH {b}list v", "1"}});
  CHECK(cluster.run_until(1s, [&] { return !popped.empty(); }));
  CHECK(popped == "[{b}list v]");
}

TEST_CASE_METHOD(TwoShards, "a primary whose replica stalls holds output only up to its limit") {
  constexpr size_t kLimit = 20'000;
  constexpr size_t kValueBytes = 1000;
  Node& primary = cluster.primary();
  const User user = at(primary);
  user.expect({{fmt::format("CONFIG SET held-output-limit {}", kLimit), "OK"}});
  cluster.world.pause(cluster.replica(), 200ms);
  user.caller.ask({"SET", "{b}k", std::string(kValueBytes, 'v')});
  for (int request = 0; request < 100; ++request) {
    user.caller.ask({"GET", "{b}k"});
    cluster.world.run_for(1ms);
  }
  const uint64_t held = primary.figure("memory", "mem_held_output");
  CHECK(held >= kLimit);
  CHECK(held < kLimit + 10 * kValueBytes);
  user.expect({{"PING", "PONG"}});
}

}  // namespace picket::sim
