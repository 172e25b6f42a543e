// Nodes without sentinels: their files, and whom they follow.
#include "common/resp/writer.hpp"
#include "node/engine/engine.hpp"
#include "tests/unit/sim/story.hpp"

namespace picket::sim {
namespace {

struct Lone : Quiet {
  Node& started() {
    Node& made = cluster.add_lone_node();
    made.settings.enable_debug_command = DebugCommand::Yes;
    made.start();
    return made;
  }
  User at(const Process& server) { return {cluster, server}; }
  void cycle_power() {
    node.lose_power();
    node.start();
  }

  Cluster cluster{{.clients = false}};
  Node& node = started();
};

std::string as_requests(std::initializer_list<std::string_view> lines) {
  Buffer bytes;
  for (const std::string_view line : lines) {
    const Words words = split_words(line).take();
    resp::Writer{bytes}.bulks(std::vector<std::string_view>(words.begin(), words.end()));
  }
  return std::string{bytes.view()};
}

std::string contents_of(Disk& disk, const std::string& path) {
  return std::string{disk.map(path).take()->bytes()};
}

/// The far end of a connection, played by the test.
class Peer final : private io::Socket::Handler {
 public:
  explicit Peer(Cluster& cluster) : cluster_(cluster) {}

  void take(io::Socket socket) { socket_.emplace(std::move(socket)).start(*this); }
  void hang_up() { socket_.reset(); }
  void say(std::string_view bytes) {
    socket_->output().append(bytes);
    socket_->flush();
  }
  /// Whether `text` comes. It and all before it are then used up.
  [[nodiscard]] bool hears(std::string_view text) {
    const auto place = [&] { return socket_ ? socket_->input().find(text) : text.npos; };
    if (!cluster_.run_until(5s, [&] { return place() != text.npos; })) return false;
    socket_->consume(place() + text.size());
    return true;
  }

 private:
  void on_input() override {}
  void on_closed(std::string_view /*cause*/) override {}

  Cluster& cluster_;
  std::optional<io::Socket> socket_;
};

}  // namespace

TEST_CASE_METHOD(Lone, "a node that is shut down has its data after a power cut") {
  const std::string shutdown = GENERATE("SHUTDOWN", "SHUTDOWN SAVE", "SHUTDOWN NOSAVE NOW FORCE");
  at(node).expect({{"DEBUG POPULATE 50 key 100", "OK"},
                   {"DEBUG RELOAD", "OK"},
                   {"DEBUG OBJECT key:7", "*encoding:raw*"},
                   {"DEBUG SLEEP 0.2", "OK"},
                   {"SET k v", "OK"},
                   {"SHUTDOWN ABORT", "-ERR No shutdown in progress."},
                   {"SHUTDOWN SAVE NOSAVE", "-ERR syntax error"},
                   {shutdown, ""}});
  CHECK(!node.up);
  cycle_power();
  at(node).expect({{"DBSIZE", "51"}});
}

TEST_CASE_METHOD(Lone, "a node that has no log, and cannot save, does not stop") {
  const User user = at(node);
  user.expect({{"CONFIG SET appendonly no", "OK"}, {"SET k v", "OK"}});
  node.disk.fill_up(0, true);
  user.expect({{"SHUTDOWN", "-ERR Errors trying to SHUTDOWN*"}, {"SET k w", "-MISCONF*"}});
  node.disk.repair();
  CHECK(user.soon("SET k w", "OK"));
  node.stop();
  REQUIRE(user.is_cut_off());
  cycle_power();
  at(node).expect({{"GET k", "w"}});
}

TEST_CASE_METHOD(Lone, "a log that is switched on again covers what happened without it") {
  const User user = at(node);
  user.expect({{"SET a 1", "OK"},
               {"CONFIG SET appendonly no", "OK"},
               {"SET b 2", "OK"},
               {"WAITAOF 1 0 0", "-ERR*appendonly is disabled."},
               {"CONFIG SET appendonly yes", "OK"},
               {"CONFIG SET appendonly no", "OK"},
               {"CONFIG SET appendonly yes appendfsync always", "OK"},
               {"SET c 3", "OK"},
               {"WAITAOF 1 0 0", "1 0"}});
  cycle_power();
  at(node).expect({{"MGET a b c", "1 2 3"}, {"SET d 4", "OK"}});
  node.crash();
  node.settings.appendonly = false;
  node.start();
  cycle_power();
  at(node).expect({{"MGET a b c d", "1 2 3 4"}});
}

TEST_CASE_METHOD(Lone, "a node starts after its disk has failed to sync and then lost its power") {
  for (int round = 0; round < 10; ++round) {
    const User user = at(node);
    user.expect({{"INCR synced", std::to_string(round + 1)}, {"WAITAOF 1 0 0", "1 0"}});
    node.disk.fails_to_sync = true;
    for (int write = 0; write < 20; ++write) user("APPEND k " + std::string(200, 'v'));
    cluster.world.run_for(2s);
    node.disk.repair();
    cycle_power();
    REQUIRE(node.start_failure().empty());
  }
}

TEST_CASE_METHOD(Lone, "damage to what was fsynced stops a node, with the file's name") {
  const std::string path =
      GENERATE("/data/appendonlydir/00000000000000000000.log", "/data/dump.rdb");
  at(node).expect({{"SAVE", "OK"}, {"SET k v", "OK"}, {"SET j w", "OK"}, {"SHUTDOWN NOSAVE", ""}});
  node.start();
  node.disk.open_for_writing(path).take()->write_at(50, "damage").take();
  node.crash();
  node.start();
  CHECK(!node.up);
  CHECK_THAT(node.start_failure(), Catch::Contains(path));
}

TEST_CASE_METHOD(Lone, "a node takes over the append-only files of a Redis") {
  Node& heir = cluster.add_lone_node();
  at(node).expect({{"SET a 1", "OK"}, {"SAVE", "OK"}});
  const std::map<std::string, std::string> files{
      {"base.rdb", contents_of(node.disk, "/data/dump.rdb")},
      {"1.aof", as_requests({"SELECT 0", "MULTI", "INCR a", "SET b 3", "EXEC"}) + "*2\r\n$3\r\nDE"},
      {"appendonly.aof.manifest", "file 1.aof seq 1 type i\nfile base.rdb seq 1 type b\n"}};
  // A disk works only while its process is up.
  heir.up = true;
  heir.disk.make_folder("/data/appendonlydir").take();
  for (const auto& [name, bytes] : files) {
    heir.disk.create("/data/appendonlydir/" + name).take()->write_at(0, bytes).take();
  }
  heir.crash();
  heir.start();
  heir.lose_power();
  heir.start();
  at(heir).expect({{"MGET a b", "2 3"}});
}

TEST_CASE_METHOD(Lone, "nodes follow each other in a chain, and a replica can take over") {
  Node& middle = started();
  Node& last = started();
  const auto follow = [](const Node& primary) {
    return fmt::format("REPLICAOF sim {}", primary.port);
  };
  const User primary = at(node);
  primary.expect({{"SET k 1", "OK"}, {"CONFIG SET requirepass secret", "OK"}});
  at(middle).expect({{"SET own 1", "OK"},
                     {"CONFIG SET masterauth wrong replica-serve-stale-data no", "OK"},
                     {"REPLICAOF \"no host\" 1", "-ERR Invalid master host"},
                     {follow(node), "OK"},
                     {follow(node), "OK Already connected*"},
                     {"GET own", "-MASTERDOWN*"},
                     {"INFO replication", "*master_link_status:down*"},
                     {"CONFIG SET masterauth secret", "OK"}});
  at(last).expect({{follow(middle), "OK"}});
  REQUIRE(at(last).soon("MGET k own", "1 nil"));
  primary.expect({{"CONFIG SET min-replicas-to-write 1", "OK"},
                  {"INCR k", "2"},
                  {"WAIT 1 0", "1"},
                  {"ROLE", "master *"}});
  at(middle).expect({{"ROLE", "slave sim * connected *"}, {"SET k 9", "-READONLY*"}});

  node.crash();
  at(middle).expect({{"REPLICAOF NO ONE", "OK"}, {"INCR k", "3"}});
  CHECK(at(last).soon("GET k", "3"));
}

TEST_CASE_METHOD(Lone, "a node follows a Redis, and goes on from its offset after a break") {
  const bool marks_the_end = GENERATE(false, true);
  at(node).expect({{"SET k 1", "OK"}, {"SAVE", "OK"}});
  const std::string snapshot = contents_of(node.disk, "/data/dump.rdb");
  Node& follower = started();
  Peer redis{cluster};
  cluster.network.listen(node, [&](io::Socket socket) { redis.take(std::move(socket)); });
  const auto greet = [&] {
    REQUIRE(redis.hears("version"));
    redis.say("+OK\r\n+OK\r\n-ERR Unrecognized REPLCONF option\r\n");
    REQUIRE(redis.hears("PSYNC"));
  };

  const User user = at(follower);
  user.expect({{fmt::format("REPLICAOF sim {}", node.port), "OK"}});
  REQUIRE(redis.hears("FOLLOW"));
  redis.say("-ERR unknown command 'PICKET'\r\n");
  greet();
  const std::string mark(40, 'm');
  redis.say("+FULLRESYNC history 100\r\n\n");
  redis.say(marks_the_end ? fmt::format("$EOF:{}\r\n{}{}", mark, snapshot, mark)
                          : fmt::format("${}\r\n{}", snapshot.size(), snapshot));
  const std::string stream = as_requests({"SELECT 0", "PING", "INCR k", "REPLCONF GETACK *"});
  redis.say(stream);
  REQUIRE(user.soon("GET k", "2"));
  REQUIRE(redis.hears(std::to_string(100 + stream.size())));
  user.expect({{"INFO replication", "*master_link_status:up*"}, {"ROLE", "slave*connected*"}});

  redis.hang_up();
  greet();
  REQUIRE(redis.hears(std::to_string(101 + stream.size())));
  redis.say("+CONTINUE\r\n" + as_requests({"INCR k"}));
  REQUIRE(user.soon("GET k", "3"));
  redis.say(as_requests({"LPUSH k wrong", "INCR k"}));
  CHECK(user.soon("INFO replication", "*master_link_status:down*"));
  user.expect({{"REPLICAOF NO ONE", "OK"}, {"INCR k", "4"}});
}

TEST_CASE_METHOD(Lone, "SYNC sends a snapshot and nothing more") {
  at(node).expect({{"SET k remarkable", "OK"}, {"REPLCONF capa eof", "OK"}});
  Peer tool{cluster};
  const auto wanted = std::make_shared<bool>();
  cluster.network.dial(started(), node.port, wanted, [&](auto call) {
    tool.take(std::move(call->socket));
    tool.say(as_requests({"SYNC"}));
  });
  CHECK(tool.hears("remarkable"));
}

TEST_CASE_METHOD(Lone, "PSYNC sends a snapshot, and then the writes") {
  at(node).expect({{"SET k remarkable", "OK"}});
  Peer redis{cluster};
  const auto wanted = std::make_shared<bool>();
  cluster.network.dial(started(), node.port, wanted, [&](auto call) {
    redis.take(std::move(call->socket));
    redis.say(as_requests({"PSYNC ? -1"}));
  });
  CHECK(redis.hears("remarkable"));
  at(node).expect({{"SET k later", "OK"}});
  CHECK(redis.hears("later"));
}

TEST_CASE_METHOD(Lone, "a long script is answered although the next one starts as it ends") {
  const Words script{"EVAL", "redis.call('GET', 'k') for _ = 1, 40000 do end", "0"};
  const User first = at(node);
  const User second = at(node);
  first.expect({{"SET k v", "OK"}});
  const auto is_busy = [this] {
    bool busy = false;
    node.with_engine([&](node::Engine& engine) { busy = engine.busy(); });
    return busy;
  };
  for (int round = 0; round < 30; ++round) {
    first.caller.ask(script);
    REQUIRE(cluster.run_until(1s, is_busy, 100us));
    // All but the last few get BUSY.
    for (int sent = 0; sent < 30 && is_busy(); ++sent) {
      second.caller.ask(script);
      cluster.world.run_for(100us);
    }
    REQUIRE(cluster.run_until(5s, [&] { return !second.caller.is_waiting(); }));
    REQUIRE(cluster.run_until(5s, [&] { return !first.caller.is_waiting(); }));
  }
}

TEST_CASE_METHOD(Lone, "a node closes connections that are idle, too many or too far behind") {
  const User admin = at(node);
  admin.expect({{"CONFIG SET maxclients 2 client-output-buffer-limit \"normal 2000 0 0\"", "OK"},
                {"SETRANGE big 3000 x", "3001"}});
  const User greedy = at(node);
  greedy.expect({{"PING", "PONG"}});
  at(node).expect({{"PING", "-ERR max number of clients reached"}});
  // Only output that cannot leave counts.
  admin.expect({{"CONFIG SET appendfsync always timeout 1", "OK"}});
  greedy.caller.ask({"APPEND", "big", "x"});
  greedy.expect({{"GET big", ""}});
  CHECK(admin.is_cut_off());
}

}  // namespace picket::sim
