// The rules of transactions across shards, each at the moment at which it matters.
#include "node/engine/engine.hpp"
#include "node/txn/codec.hpp"
#include "node/txn/ledger.hpp"
#include "tests/unit/sim/story.hpp"

namespace picket::sim {
namespace {

/// Keys that start with {b} are the first shard's, which is their home below, and {c} and {g} the
/// second's.
struct Spread : Quiet {
  Spread() {
    settle(cluster);
    user.emplace(cluster, cluster.proxies.front());
    user->expect({{"MSET {b}warm 1 {c}up 1", "OK"}, {"FLUSHALL", "OK"}});
    cluster.world.run_for(100ms);
  }

  Node& home() { return cluster.primary(0); }
  Node& participant() { return cluster.primary(1); }
  User another_user() { return {cluster, cluster.proxies.front()}; }

  /// Sends a command without waiting. The string gets its reply.
  std::shared_ptr<std::string> send(const User& sender, std::string_view line) {
    const auto text = std::make_shared<std::string>();
    const Words words = split_words(line).take();
    sender.caller.ask(words, [text, words](const resp::Value* reply) {
      *text = reply != nullptr ? Model::read_reply(words, *reply) : "closed";
    });
    return text;
  }
  std::string await(const std::shared_ptr<std::string>& reply) {
    REQUIRE(cluster.run_until(10s, [&] { return !reply->empty(); }));
    return *reply;
  }
  void until_one(Node& node, std::string_view figure) {
    REQUIRE(cluster.run_until(
        1s, [&] { return node.figure("stats", figure) == 1; }, 5us));
  }
  /// Has `line` committed and answered, while the participant does not hear of that for `span`.
  void commit_unheard(std::string_view line, std::string_view expected, Duration span) {
    const auto reply = send(*user, line);
    until_one(participant(), "transactions_prepared");
    cluster.world.cut(home(), participant(), span);
    CHECK(await(reply) == expected);
    REQUIRE(participant().figure("stats", "transactions_prepared") == 1);
  }

  Cluster cluster{{.shards = 3, .proxies = 1, .clients = false}};
  std::optional<User> user;
};

std::string eval(std::string_view script, std::string_view keys) {
  return fmt::format("EVAL \"{}\" {}", script, keys);
}

/// It declares only the first key.
std::string add_to_both(std::string_view first = "{b}n", std::string_view second = "{c}n") {
  return eval("redis.call('INCR', KEYS[1]) return redis.call('INCR', ARGV[1])",
              fmt::format("1 {} {}", first, second));
}

}  // namespace

TEST_CASE_METHOD(Spread, "a transaction runs once, whichever primary dies at whichever step") {
  const size_t shard = GENERATE(0, 1);
  const Duration delay = GENERATE(0us, 100us, 200us, 400us, 800us, 1600us);
  const auto reply = send(*user, add_to_both());
  until_one(participant(), GENERATE("locks_held", "transactions_prepared"));
  cluster.world.run_for(delay);
  cluster.primary(shard).crash();
  CHECK(await(reply) == "1");
  user->expect({{"MGET {c}n {b}n", "1 1"}});
  settle(cluster);
}

TEST_CASE_METHOD(Spread, "no vote leaves before the participant's replica has its record") {
  cluster.world.cut(participant(), cluster.replica(1), 10s);
  const auto reply = send(*user, add_to_both());
  until_one(participant(), "transactions_prepared");
  cluster.world.run_for(50ms);
  participant().crash();
  CHECK(await(reply) == "1");
  user->expect({{"MGET {c}n {b}n", "1 1"}});
}

TEST_CASE_METHOD(Spread, "a promoted participant keeps the locks, and applies the effects") {
  commit_unheard("MSET {b}k 1 {c}k 1", "OK", 10s);
  participant().crash();
  user->expect({{"INCR {c}k", "2"}});
  settle(cluster);
}

TEST_CASE_METHOD(Spread, "whatever surveys or flushes a database waits for a commit on its way") {
  commit_unheard("MSET {b}k 1 {c}k 1", "OK", 100ms);
  SECTION("a count") { user->expect({{"DBSIZE", "2"}}); }
  SECTION("a flush") {
    User{cluster, participant()}.expect({{"FLUSHALL", "OK"}, {"DBSIZE", "0"}, {"GET {c}k", "nil"}});
  }
}

TEST_CASE_METHOD(Spread, "a request that meets a lock waits alone, and keeps its order") {
  commit_unheard("MSET {b}k 1 {c}k 1", "OK", 200ms);
  const auto first = send(*user, "INCR {c}k");
  const auto second = send(*user, "SET {c}other 5 GET");
  const User neighbour = another_user();
  neighbour.expect({{"INCR {g}x", "1"}});
  REQUIRE(first->empty());
  CHECK(await(first) == "2");
  CHECK(await(second) == "nil");
}

TEST_CASE_METHOD(Spread, "a late reply is stored, although later requests have been answered") {
  commit_unheard("MSET {b}k 1 {c}k 1", "OK", 100ms);
  const auto late = send(*user, "INCR {c}k");
  another_user().expect({{"INCR {g}x", "1"}});
  cluster.world.cut(participant(), cluster.proxies.front(), 10s);
  cluster.world.run_for(150ms);
  participant().crash();
  CHECK(await(late) == "2");
  user->expect({{"GET {c}k", "2"}});
}

TEST_CASE_METHOD(Spread, "a refusal ends the requests that wait on its link") {
  commit_unheard("MSET {b}k 1 {c}k 1", "OK", 100ms);
  const auto waiting = send(*user, "INCR {c}k");
  const User refused = another_user();
  cluster.world.run_for(10ms);
  // The proxy hears of the refusal only when the lock is long free.
  cluster.world.cut(participant(), cluster.proxies.front(), 200ms);
  bool refuses = true;
  participant().with_engine([&refuses](node::Engine& engine) {
    engine.guards().add(node::GuardStage::Storage, [&refuses](const node::Call& call) {
      return call.command.name == "get" && std::exchange(refuses, false) ? fail("TRYAGAIN later")
                                                                         : Status{};
    });
  });
  const auto turned_away = send(refused, "GET {g}x");
  CHECK(await(waiting) == "2");
  CHECK(await(turned_away) == "nil");
  user->expect({{"GET {c}k", "2"}});
}

TEST_CASE_METHOD(Spread, "transactions that lock in opposite orders both end") {
  const User other = another_user();
  // Both homes have their channels and their scripts, so each has locked its key before they meet.
  CHECK(await(send(other, add_to_both("{c}w", "{b}w"))) == "1");
  CHECK(await(send(other, add_to_both("{b}w", "{c}w"))) == "2");
  cluster.world.run_for(100ms);
  cluster.world.cut(home(), participant(), 20ms);
  cluster.world.cut(participant(), home(), 20ms);
  const Duration began = cluster.world.elapsed();
  const auto one = send(*user, add_to_both("{b}n", "{c}n"));
  const auto two = send(other, add_to_both("{c}n", "{b}n"));
  until_one(home(), "locks_held");
  until_one(participant(), "locks_held");
  CHECK(std::set{await(one), await(two)} == std::set<std::string>{"1", "2"});
  // No limit on waiting had to part them.
  CHECK(cluster.world.elapsed() - began < 250ms);
}

TEST_CASE_METHOD(Spread, "writes that waited for a lock keep to their link's share of replies") {
  const std::string value(10'000, 'v');
  user->expect({{"CONFIG SET maxmemory-stored-replies 64kb", "OK"}});
  commit_unheard(fmt::format("MSET {{b}}k 1 {{c}}k {}", value), "OK", 100ms);
  std::vector<std::shared_ptr<std::string>> replies(12);
  for (auto& reply : replies) reply = send(*user, "GETEX {c}k PERSIST");
  for (const auto& reply : replies) CHECK((await(reply) == value));
}

TEST_CASE_METHOD(Spread, "a slot is sealed only when no prepared transaction uses it") {
  const auto reply = send(*user, "MSET {b}k 1 {c}k 1");
  until_one(participant(), "transactions_prepared");
  cluster.world.cut(home(), participant(), 250ms);
  const uint16_t slot = slot_of("c");
  cluster.request(topology::StartMoves{0, {{{.slots = {{slot, slot}}}, "shard2"}}});
  CHECK(await(reply) == "OK");
  settle(cluster);
  user->expect({{"MGET {c}k {b}k", "1 1"}});
  CHECK(cluster.primary(2).thinks_its_shard_owns(0, slot));
}

TEST_CASE_METHOD(Spread, "a locked key does not expire") {
  user->expect({{"RPUSH {c}k 1", "1"}, {"PEXPIRE {c}k 30", "1"}});
  commit_unheard(
      eval("redis.call('SET', KEYS[1], 1) return redis.call('PERSIST', KEYS[2])", "2 {b}k {c}k"),
      "1", 250ms);
  cluster.world.run_for(200ms);
  user->expect({{"LRANGE {c}k 0 -1", "1"}});
  settle(cluster);
}

TEST_CASE_METHOD(Spread, "of two keys with one deadline, a script sees both or neither") {
  const auto on_both = [](std::string_view script) { return eval(script, "2 {b}k {c}k"); };
  user->expect({{on_both("for i = 1, 2 do redis.call('SET', KEYS[i], 1, 'PX', 50) end"), "nil"}});
  cluster.world.run_for(10ms);
  cluster.world.cut(home(), participant(), 100ms);
  const auto seen =
      send(*user, on_both("return redis.call('EXISTS', KEYS[1]) + redis.call('EXISTS', KEYS[2])"));
  cluster.world.run_for(70ms);
  User{cluster, participant()}.expect({{"GET {c}k", "nil"}});
  CHECK(await(seen) == "0");
}

TEST_CASE_METHOD(Spread, "a prepared transaction of another cluster is dropped") {
  Buffer record;
  FieldWriter out{record};
  out.number(uint8_t{1});
  node::txn::pack(out, node::txn::Record{node::txn::Prepared{
                           .id = {1, UINT64_MAX, "shard0"},
                           .cluster = "another",
                           .claims = {{node::Claim::Kind::Key, 0, "{c}k", true}}}});
  participant().with_engine([&record](node::Engine& engine) {
    engine.in_unit([&] { engine.stream().append({"PICKET", "TXN", record.view()}); });
  });
  until_one(cluster.replica(1), "transactions_prepared");
  participant().crash();
  user->expect({{"SET {c}k 1", "OK"}});
}

TEST_CASE_METHOD(Spread, "a pipelined command does not overtake its client's transaction") {
  cluster.world.cut(home(), participant(), 50ms);
  const auto write = send(*user, "MSET {b}k 1 {c}k 1");
  const auto read = send(*user, "GET {c}k");
  CHECK(await(write) == "OK");
  CHECK(await(read) == "1");
}

TEST_CASE_METHOD(Spread, "a transaction that waits for a dead shard holds no lock") {
  for (Node& node : cluster.nodes) {
    if (node.shard() == 1) node.crash();
  }
  const auto reply =
      send(*user, eval("local n = redis.call('INCR', KEYS[1]) redis.call('INCR', KEYS[2]) return n",
                       "2 {b}n {c}n"));
  cluster.world.run_for(50ms);
  const User neighbour = another_user();
  CHECK(cluster.ask(neighbour.caller, {"INCR", "{b}n"}, 20ms) == "1");
  REQUIRE(reply->empty());
  settle(cluster);
  CHECK(await(reply) == "2");
}

TEST_CASE_METHOD(Spread, "commands that block across shards are served in order of arrival") {
  std::vector<std::shared_ptr<std::string>> replies;
  for (const char* line :
       {"BLPOP {b}q {c}q 0", "BLPOP {c}q 0", "BLMOVE {c}q {b}done LEFT LEFT 0"}) {
    replies.push_back(send(another_user(), line));
    cluster.world.run_for(20ms);
  }
  user->expect({{"RPUSH {c}q 1 2 3", "3"}});
  CHECK(await(replies[0]) == "[{c}q 1]");
  CHECK(await(replies[1]) == "[{c}q 2]");
  CHECK(await(replies[2]) == "3");
}

}  // namespace picket::sim
