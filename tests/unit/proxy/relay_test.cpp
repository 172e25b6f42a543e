#include <cstdlib>

#include "proxy/routing/scan.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/proxy/bench.hpp"

// With two shards, the keys "b", "c" and "f" live on the first, and "a", "d" and "e" on the second.
namespace picket::proxy::test {
namespace {

/// Sends `lines`, and lets the primary run them without replicating or replying.
void run_unreplicated(Bench& bench, const User& user, const std::string& lines) {
  user.send(lines);
  bench.turn();
  bench.shards[0].primary->serve(SIZE_MAX);
}

int seed_count() {
  const char* wanted = std::getenv("PROXY_SEEDS");
  return wanted != nullptr ? std::stoi(wanted) : 15;
}

/// Commands on keys that only one client uses, so that its replies do not depend on timing.
std::string random_commands(Random& random, int client, int count) {
  constexpr std::array kForms{"INCR {0}",
                              "GET {0}",
                              "SETNX {0} 7",
                              "DEL {0} {1}",
                              "GETSET {0} 3",
                              "MGET {0} {1}",
                              "MSET {0} 1 {1} 2",
                              "RPUSH {0}:l x",
                              "LPOP {0}:l",
                              "RPUSH {0}:l y;BLPOP {0}:l 0",
                              "MULTI;INCR {0};PING;GET {0};EXEC"};
  std::string lines = "PING";
  for (int i = 0; i < count; ++i) {
    const auto key = [&] { return fmt::format("{{{}-{}}}", client, random.below(3)); };
    lines += ";" + fmt::format(fmt::runtime(kForms[random.below(kForms.size())]), key(), key());
  }
  return lines;
}

void disturb(Bench& bench, Random& random) {
  const size_t index = random.below(bench.shards.size());
  TestNode& node = *bench.shards[index].primary;
  const uint64_t choice = random.below(100);
  if (choice < 3) return bench.fail_over(index, random.below(node.unshared.size() + 1));
  if (choice < 6) return node.refusals.push_back("TRYAGAIN later");
  if (choice < 9 && !node.connections.empty()) {
    // The node does not notice, and goes on with the requests that it has received.
    return std::next(node.connections.begin(), random.below(node.connections.size()))
        ->pipe->hang_up();
  }
  if (choice < 40) return node.serve(1 + random.below(10));
  if (choice < 70) return bench.reply(index, 1 + random.below(60));
  bench.turn();
}

}  // namespace

TEST_CASE("replies keep the order of requests, whichever shard is faster") {
  Bench bench{2};
  const User user{bench};
  CHECK(user("SET a 1;SET b 2") == "+OK +OK");
  bench.shards[1].silent = true;
  CHECK(user("GET a;GET b;PING").empty());
  bench.shards[1].silent = false;
  CHECK(user.await() == "$1 1 $1 2 +PONG");
}

TEST_CASE("independent keys are split over the shards, and others are refused") {
  Bench bench{2};
  const User user{bench};
  CHECK(user("MSET a 1 b 2 c 3 a 4") == "+OK");
  CHECK(bench.ask_node(0, "DBSIZE") == ":2");
  CHECK(user("MGET c x a b a") == "*5 $1 3 $-1 $1 4 $1 2 $1 4");
  CHECK(user("EXISTS a b a x;DBSIZE;DEL a b x") == ":3 :3 :2");
  CHECK(user("MSET a 1 b") == "-ERR wrong number of arguments for 'mset' command");
  CHECK(user("RENAME c a").starts_with("-CROSSSLOT"));
  CHECK(user("SELECT 3;MSET a 1 b 2;RENAME a c;DBSIZE") == "+OK +OK +OK :2");
}

TEST_CASE("a write that reached the replica is answered from it, and one that did not runs again") {
  for (const size_t survivors : {size_t{0}, SIZE_MAX}) {
    Bench bench{1};
    const User user{bench};
    CHECK(user("INCR n") == ":1");
    run_unreplicated(bench, user, "INCR n;INCR n");
    bench.fail_over(0, survivors);
    CHECK(user.await() == ":2 :3");
    CHECK(user("GET n") == "$1 3");
  }
}

TEST_CASE("a request that runs again does not see the write that followed it") {
  Bench bench{1};
  const User user{bench};
  CHECK(user("SET k 1") == "+OK");
  run_unreplicated(bench, user, "GET k;SET k 2");
  bench.fail_over(0, SIZE_MAX);
  CHECK(user.await() == "$1 1 +OK");

  run_unreplicated(bench, user, "SETNX k 3;DEL k");
  bench.fail_over(0, SIZE_MAX);
  CHECK(user.await() == ":0 :1");
  CHECK(user("EXISTS k") == ":0");
}

TEST_CASE("a shard that does not know the link fails its writes, and repeats only reads") {
  Bench bench{1};
  const User user{bench};
  CHECK(user("INCR n") == ":1");
  run_unreplicated(bench, user, "INCR n;GET other");
  bench.shards[0].log.clear();
  bench.fail_over(0);
  const std::string replies = user.await();
  CHECK(replies.starts_with("-ERR outcome unknown"));
  CHECK(replies.ends_with("$-1"));
  CHECK(user("INCR n") == ":1");
}

TEST_CASE("acknowledgements keep the table of replies small, and a snapshot holds it") {
  Bench bench{1};
  const User user{bench};
  for (int i = 0; i < 3000; ++i) user.send("INCR n");
  CHECK(user.await().ends_with(":3000"));
  CHECK(user("INCR n") == ":3001");
  CHECK(user("INCR n") == ":3002");
  bench.fail_over(0);
  node::LinkTable& table = bench.shards[0].primary->links.table();
  CHECK(table.bytes() > 0);
  CHECK(table.bytes() < 32 * 1024);

  node::LinkTable copy;
  REQUIRE(copy.load(table.save()).ok());
  CHECK(copy.save() == table.save());
  CHECK(copy.bytes() == table.bytes());
  CHECK_FALSE(copy.load(table.save().substr(0, table.save().size() - 3)).ok());
}

TEST_CASE("links that nobody uses are forgotten after their lifetime or for room") {
  node::LinkTable table;
  const size_t budget = Settings{}.maxmemory_stored_replies;
  table.find_or_add("live").cut_off = [] {};
  table.find_or_add("gone");
  CHECK(table.sweep(1, budget).empty());
  CHECK(table.sweep(2 + node::LinkTable::kLifetime.count(), budget) ==
        std::vector<std::string>{"gone"});

  for (size_t i = 1; i < node::LinkTable::kMaxLinks; ++i) table.find_or_add(std::to_string(i));
  REQUIRE(table.is_overfull(budget));
  CHECK(table.sweep(5, budget) == std::vector<std::string>{"gone"});
}

TEST_CASE("after a refusal nothing overtakes the refused request") {
  Bench bench{1};
  const User user{bench};
  bench.shards[0].primary->refusals = {"", "LOADING wait", "", "CLUSTERDOWN wait"};
  CHECK(user("APPEND k a;APPEND k b;APPEND k c;APPEND k d;GET k") == ":1 :2 :3 :4 $4 abcd");
}

TEST_CASE("a redirection is followed before the topology tells of it") {
  const std::string code = GENERATE("MOVED", "ASK");
  Bench bench{2};
  const User user{bench};
  bench.shards[0].primary->refusals = {fmt::format("{} {} node1:2", code, slot_of("b"))};
  CHECK(user("APPEND b x;APPEND b y;SET c 1") == ":1 :2 +OK");
  CHECK(bench.ask_node(1, "GET b") == "$2 xy");
  CHECK(bench.ask_node(0, "KEYS *") == "*1 $1 c");
}

TEST_CASE("a client's old route is drained before it uses the new one") {
  Bench bench{2};
  const User user{bench};
  CHECK(user("DEL a b") == ":0");
  bench.shards[0].silent = true;
  CHECK(user("APPEND b x").empty());
  std::swap(bench.topology.shards[0].slots, bench.topology.shards[1].slots);
  bench.publish();
  CHECK(user("APPEND b y").empty());
  bench.shards[0].primary->refusals = {fmt::format("MOVED {} node1:2", slot_of("b"))};
  bench.shards[0].silent = false;
  CHECK(user.await() == ":1 :2");
  CHECK(bench.ask_node(1, "GET b") == "$2 xy");
}

TEST_CASE("a silent shard costs its own requests a bounded wait, and says which may have run") {
  Bench bench{2, {.proxy_hold_milliseconds = 1s}};
  const User writer{bench};
  const User reader{bench};
  CHECK(writer("MSET a 1 b 2") == "+OK");
  bench.shards[0].silent = true;
  CHECK(writer("INCR b").empty());
  CHECK(reader("GET a;GET b") == "$1 1");
  bench.pass(1200ms);
  CHECK(writer.take().starts_with("-ERR outcome unknown: no reply from shard shard0"));
  CHECK(reader.take().starts_with("-CLUSTERDOWN no reply from shard shard0"));

  CHECK(writer("INCR b;MSET a 5 b 6").empty());
  bench.pass(1200ms);
  CHECK(writer.take() ==
        "-CLUSTERDOWN no reply from shard shard0: it is silent -ERR the command was applied only "
        "in part: CLUSTERDOWN no reply from shard shard0: it is silent");
}

TEST_CASE("a client that waits for a dead shard is no longer read") {
  Bench bench{1};
  const User user{bench};
  bench.shards[0].silent = true;
  int sent = 0;
  for (; user.pipe->reading && sent < 1000; ++sent) {
    user.send("SET k " + std::string(30000, 'x'));
    bench.turn();
  }
  CHECK(sent < 200);
  bench.shards[0].silent = false;
  CHECK(user.await().size() == sent * 4U - 1);
  CHECK(user.pipe->reading);
}

TEST_CASE("a client that does not read gets no more replies made for it") {
  Bench bench{1};
  const User slow{bench};
  const User other{bench};
  CHECK(other("SETRANGE big 99999 x") == ":100000");
  slow.pipe->clogged = true;
  for (int i = 0; i < 300; ++i) slow.send("GET big");
  CHECK(other("STRLEN big") == ":100000");
  CHECK(slow.pipe->output.size() < 2 * 4'200'000);
  slow.pipe->clogged = false;
  slow.pipe->handler->on_drained();
  bench.settle();
  CHECK(slow.pipe->sent.size() == 300 * 100'011U);
}

TEST_CASE("large replies, also those of a crowd of newcomers, leave the usual link to the others") {
  Bench bench{1};
  const User modest{bench};
  CHECK(modest("SETRANGE big 99999 x") == ":100000");
  std::deque<User> crowd;
  for (int i = 0; i < 5; ++i) crowd.emplace_back(bench);
  const auto on_usual_link = [&] {
    for (const User& user : crowd) user.send("GET big");
    for (int turn = 0; turn < 3; ++turn) bench.turn();
    TestNode& node = *bench.shards[0].primary;
    node.serve(SIZE_MAX);
    const size_t count = node.connections.front().output.size() / 100'000;
    for (const User& user : crowd) CHECK(user.await().size() > 100'000);
    return count;
  };
  CHECK(on_usual_link() == 1);
  CHECK(on_usual_link() == 0);
  for (int i = 0; i < 16; ++i) CHECK(crowd[0]("STRLEN big") == ":100000");
  CHECK(on_usual_link() == 1);
}

TEST_CASE("a crowd that is woken at once does not hold up another client's reply") {
  Bench bench{1};
  const User pusher{bench};
  CHECK(pusher("EXISTS jobs") == ":0");
  std::deque<User> crowd;
  std::string push = "RPUSH jobs";
  for (int i = 0; i < 100; ++i, push += " x") crowd.emplace_back(bench).send("BLPOP jobs 0");
  bench.settle();
  run_unreplicated(bench, pusher, push);
  bench.reply(0);
  bench.turn();
  const auto is_served = [](const User& user) { return !user.pipe->sent.empty(); };
  CHECK(pusher.take() == ":100");
  CHECK(std::ranges::count_if(crowd, is_served) < 50);
  bench.settle();
  CHECK(std::ranges::all_of(crowd, is_served));
}

TEST_CASE("a paced client loses no reply and no order, whatever happens to its link") {
  Settings settings;
  settings.proxy_buffer_limit = 16 * 1024;
  const std::string value(400, 'v');
  for (int seed = 0; seed < seed_count(); ++seed) {
    CAPTURE(seed);
    Random random{static_cast<uint64_t>(seed)};
    Bench bench{1, settings};
    const User greedy{bench};
    REQUIRE(greedy(fmt::format("MSET big {0} other {0}", value)) == "+OK");
    std::string lines = "PING";
    std::string expected = "+PONG";
    for (int i = 1; i <= 40; ++i) {
      lines += ";GET big;INCR n;GETEX other";
      expected += fmt::format(" $400 {0} :{1} $400 {0}", value, i);
    }
    greedy.send(lines);
    for (int step = 0; step < 500; ++step) disturb(bench, random);
    bench.settle(200);
    CHECK(greedy.take() == expected);
    CHECK(bench.relay->backend().stats().clients_paced > 0);
  }
}

TEST_CASE("a link whose stored replies are many is made to acknowledge them, and loses none") {
  Bench bench{1};
  const User user{bench};
  TestNode& node = *bench.shards[0].primary;
  node.rig.engine.settings().maxmemory_stored_replies = 64 << 10;
  const std::string value(4000, 'v');
  REQUIRE(user("SET big " + value) == "+OK");
  std::string expected;
  for (int i = 1; i <= 25; ++i) {
    user.send("GETEX big;INCR n");
    expected += fmt::format(" $4000 {} :{}", value, i);
  }
  for (int round = 0; round < 60; ++round) {
    bench.turn();
    node.serve(SIZE_MAX);
    CHECK(node.links.table().bytes() < 13'000);
    bench.reply(0);
  }
  CHECK(user.take() == expected.substr(1));
}

TEST_CASE("a transaction keeps to one slot, and local commands take their place in it") {
  Bench bench{2};
  const User user{bench};
  CHECK(user("MULTI;INCR a;ECHO hi;INCR a;EXEC") == "+OK +QUEUED +QUEUED +QUEUED *3 :1 $2 hi :2");
  CHECK(user("MULTI;INCR a;INCR b").starts_with("+OK +QUEUED -CROSSSLOT"));
  CHECK(user("EXEC;GET a") == "-EXECABORT Transaction discarded because of previous errors. $1 2");
  CHECK(user("MULTI;SELECT 1;INCR a;INCR b;EXEC;DBSIZE").ends_with("*3 +OK :1 :1 :2"));
}

TEST_CASE("a watch fires on a change, and on a failover that could hide one") {
  Bench bench{1};
  const User user{bench};
  const User other{bench};
  CHECK(user("WATCH k;MULTI;INCR k;EXEC") == "+OK +OK +QUEUED *1 :1");
  CHECK(user("WATCH k") == "+OK");
  CHECK(other("INCR k") == ":2");
  CHECK(user("WATCH j;MULTI;INCR k;EXEC") == "+OK +OK +QUEUED *-1");

  CHECK(user("WATCH k") == "+OK");
  bench.fail_over(0);
  CHECK(user("MULTI;INCR k;EXEC") == "+OK +QUEUED *-1");

  for (const size_t survivors : {size_t{0}, SIZE_MAX}) {
    CHECK(user("WATCH k") == "+OK");
    run_unreplicated(bench, user, "MULTI;INCR k;EXEC");
    bench.fail_over(0, survivors);
    CHECK(user.await() == (survivors == 0 ? "+OK +QUEUED *-1" : "+OK +QUEUED *1 :3"));
  }
}

TEST_CASE("a blocked pop outlasts a failover, and takes exactly one element") {
  Bench bench{1, {.proxy_hold_milliseconds = 1s}};
  const User worker{bench};
  const User producer{bench};
  CHECK(producer("DEL q") == ":0");
  CHECK(worker("BLPOP q 0").empty());
  bench.pass(3s);
  bench.fail_over(0);
  CHECK(worker.await().empty());
  run_unreplicated(bench, producer, "RPUSH q x y");
  bench.fail_over(0, SIZE_MAX);
  CHECK(worker.await() == "*2 $1 q $1 x");
  CHECK(producer("LLEN q") == ":2 :1");
}

TEST_CASE("a failover does not restart a blocked command's timeout") {
  Bench bench{1};
  const User worker{bench};
  CHECK(worker("BLPOP q 2").empty());
  bench.pass(1500ms);
  bench.fail_over(0);
  bench.pass(300ms);
  CHECK(worker.take().empty());
  bench.pass(400ms);
  CHECK(worker.take() == "*-1");
}

TEST_CASE("a blocked client that leaves takes nothing with it") {
  Bench bench{1};
  const User worker{bench};
  CHECK(worker("BLPOP q 0").empty());
  worker.pipe->hang_up();
  bench.settle();
  CHECK(bench.relay->client_count() == 0);
  CHECK(User{bench}("RPUSH q x;LLEN q") == ":1 :1");
}

TEST_CASE("XREAD waits on streams of several shards, and misses no entry in a failover") {
  Bench bench{2};
  const User reader{bench};
  CHECK(reader("XADD b 1-1 f v") == "$3 1-1");
  CHECK(reader("XREAD BLOCK 0 STREAMS a b $ $").empty());
  bench.fail_over(0);
  CHECK(bench.ask_node(0, "XADD b 2-2 f v") == "$3 2-2");
  CHECK(reader.await() == "*1 *2 $1 b *1 *2 $3 2-2 *2 $1 f $1 v");
}

TEST_CASE("a subscription hears each shard once, also after a failover") {
  Bench bench{2};
  const User listener{bench};
  const User speaker{bench};
  CHECK(listener("SUBSCRIBE news;SSUBSCRIBE a") ==
        "*3 $9 subscribe $4 news :1 *3 $10 ssubscribe $1 a :1");
  bench.fail_over(1);
  bench.settle();
  CHECK(
      speaker("PUBLISH news x;MULTI;SET a 1;PUBLISH news y;EXEC;SPUBLISH a z").ends_with(":1 :1"));
  CHECK(listener.take() ==
        "*3 $7 message $4 news $1 x *3 $7 message $4 news $1 y *3 $8 smessage $1 a $1 z");
  CHECK(listener("GET a").starts_with("-ERR Can't execute 'get'"));
  CHECK(listener("RESET;GET a") == "+RESET $1 1");
}

TEST_CASE("a client's own message comes right after the reply to its PUBLISH") {
  Bench bench{2};
  const User user{bench};
  REQUIRE(user("HELLO 3;SUBSCRIBE news;SSUBSCRIBE a").ends_with("ssubscribe $1 a :1"));
  CHECK(user("PUBLISH news x;PING;SPUBLISH a y;UNSUBSCRIBE news") ==
        ":1 >3 $7 message $4 news $1 x +PONG :1 >3 $8 smessage $1 a $1 y "
        ">3 $11 unsubscribe $4 news :0");
}

TEST_CASE("a scan covers every key although primaries change under it") {
  Bench bench{3};
  const User user{bench};
  std::set<std::string> missing;
  for (int i = 0; i < 200; ++i) {
    user.send(fmt::format("SET {} 1", *missing.insert(fmt::format("{{{}}}{}", i % 7, i)).first));
  }
  CHECK_FALSE(user.await().empty());
  std::string cursor = "0";
  int calls = 0;
  do {
    if (++calls % 5 == 0 && calls < 20) bench.fail_over(calls % 3);
    user.send(fmt::format("SCAN {} COUNT 5", cursor));
    bench.settle();
    const std::string reply = std::exchange(user.pipe->sent, {});
    const resp::Value page = *resp::parse_reply(reply);
    cursor = page.elements[0].text;
    CHECK(std::stoull(cursor) < uint64_t{1} << 53);
    for (const resp::Value& key : page.elements[1].elements) missing.erase(std::string{key.text});
  } while (cursor != "0" && calls < 500);
  CHECK(cursor == "0");
  CHECK(missing.empty());
}

TEST_CASE("a small database is scanned in one call") {
  Bench bench{2};
  const User user{bench};
  CHECK(user("MSET a 1 b 2;SCAN 0") == "+OK *2 $1 0 *2 $1 b $1 a");
}

TEST_CASE("keys are counted again if a slot moved before the proxy heard of it") {
  Bench bench{2};
  const User user{bench};
  CHECK(user("MSET a 1 b 2;DBSIZE") == "+OK :2");

  // The second shard answers before it takes b over, and the first after it has let b go.
  bench.shards[0].silent = true;
  CHECK(user("DBSIZE").empty());
  bench.ask_node(0, "DEL b");
  bench.ask_node(1, "SET b 2");
  for (TestShard& shard : bench.shards) ++shard.primary->slots_version;
  bench.shards[0].silent = false;
  CHECK(user.await() == ":2");

  bench.shards[0].primary->shards_known = 3;
  CHECK(user("DBSIZE").starts_with("-TRYAGAIN slots may have moved to a shard"));
  CHECK(user("FLUSHALL").starts_with("-ERR outcome unknown: slots may have moved"));
}

TEST_CASE("a cursor from before a failover starts its slot again") {
  Bench bench{1};
  const Routes& routes = bench.relay->routes();
  const std::string reply = fmt::format("*2\r\n$11\r\n{}\r\n*0\r\n", node::cursor_at(9, 77));
  ScanPage page;
  REQUIRE(ScanStep(routes, 0, 0).finish(routes, reply, page).ok());
  const uint64_t cursor = page.cursor;
  CHECK(ScanStep(routes, 0, cursor).node_cursor() == node::cursor_at(9, 77));
  bench.fail_over(0);
  CHECK(ScanStep(routes, 0, cursor).node_cursor() == node::cursor_at(9));
}

TEST_CASE("random crashes, breaks and refusals change no reply") {
  constexpr int kClients = 3;
  const int seed = GENERATE(range(0, seed_count()));
  CAPTURE(seed);
  Random random{static_cast<uint64_t>(seed)};
  Bench calm{2};
  Bench stormy{2};
  std::vector<User> users;
  std::vector<std::string> expected;
  for (int client = 0; client < kClients; ++client) {
    const std::string lines = random_commands(random, client, 40);
    const User reference{calm};
    reference.send(lines);
    calm.settle(200);
    expected.push_back(reference.take());
    users.emplace_back(stormy).send(lines);
  }
  for (int step = 0; step < 1000; ++step) disturb(stormy, random);
  stormy.settle(400);
  for (int client = 0; client < kClients; ++client) {
    CHECK(expected[client].find("-ERR") == std::string::npos);
    CHECK(users[client].take() == expected[client]);
  }
}

}  // namespace picket::proxy::test
