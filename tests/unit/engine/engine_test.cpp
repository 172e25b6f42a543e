#include "node/engine/expiry_cycle.hpp"
#include "node/engine/replayer.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/engine/rig.hpp"

namespace picket::node::test {

TEST_CASE("the stream carries absolute deadlines, and nothing for a write that changed nothing") {
  Rig rig;
  Client client{rig};
  client("SET k v EX 5");
  client("SET k w NX");
  client("PEXPIRE k 20");
  client("DEL absent");
  client("EXPIRE k -1");
  CHECK(rig.take_effects() == "SET k v PXAT 6000; PEXPIREAT k 1020; DEL k");
}

TEST_CASE("a key that expires under a write goes in the same unit, before the write") {
  Rig rig;
  Client client{rig};
  client("SET n 7 PX 10");
  rig.take_stream();
  rig.time += 11ms;
  CHECK(client("INCR n") == ":1");
  CHECK(rig.take_effects() == "MULTI; DEL n; INCR n; EXEC");
}

TEST_CASE("a reply depends on the last write to its own slot, even one that deleted the key") {
  Rig rig;
  Client writer{rig};
  const auto dependency = [&](std::string_view command) {
    Client reader{rig};
    reader(command);
    return std::min(reader.session.dependency, rig.engine.stream().offset());
  };
  writer("MSET old 1 gone 1");
  const uint64_t after_mset = rig.engine.stream().offset();
  writer("DEL gone");

  CHECK(dependency("GET old") <= after_mset);
  CHECK(dependency("GET gone") > after_mset);
  CHECK(dependency("DBSIZE") == rig.engine.stream().offset());
  CHECK(dependency("GET never-written") > 0);
  CHECK(dependency("SELECT 1") == 0);

  const uint64_t before_flush = rig.engine.stream().offset();
  writer("FLUSHALL");
  CHECK(dependency("GET old") > before_flush);
}

TEST_CASE("a replica applies whole units only, wherever the bytes are cut") {
  Rig primary;
  Client client{primary};
  for (const char* command : {"SET a 1", "SELECT 2", "MULTI"}) client(command);
  for (int i = 0; i < 40; ++i) client("INCR n");
  client("EXEC");
  client("SET b 2");
  const std::string stream = primary.take_stream();

  const size_t step = GENERATE(1, 97, 100'000);
  Rig replica;
  replica.engine.set_replica(true);
  Replayer replayer{replica.engine};
  Client reader{replica};
  reader("SELECT 2");
  size_t applied = 0;
  for (size_t received = step; applied < stream.size(); received += step) {
    applied += *replayer.apply(std::string_view{stream}.substr(applied, received - applied));
    const std::string n = reader("GET n");
    REQUIRE((n == "$-1" || n == "$2 40"));
  }
  CHECK(reader("GET b") == "$1 2");
  CHECK(replica.take_stream() == stream);
  CHECK(replica.engine.stream().position().db == 2);
}

TEST_CASE("a replayed string may outgrow the node's own limit, but not without bound") {
  Rig replica;
  replica.settings.proto_max_bulk_len = 100;
  Replayer replayer{replica.engine};
  const auto replay = [&](std::string_view name, std::string_view offset) {
    Buffer command;
    resp::Writer writer{command};
    writer.array(4);
    for (const std::string_view word : {name, std::string_view{"k"}, offset, std::string_view{"1"}})
      writer.bulk(word);
    REQUIRE(replayer.apply(command.view()).ok());
  };
  replay("SETRANGE", "999");
  replay("SETBIT", "8000");
  CHECK(replayer.failures() == 0);
  replay("SETRANGE", "9223372036854775807");
  replay("SETBIT", "9223372036854775807");
  CHECK(replayer.failures() == 2);
  CHECK(Client{replica}("STRLEN k") == ":1001");
}

TEST_CASE("no setting lets a primary grow a string that its replica would refuse") {
  Rig primary;
  primary.settings.proto_max_bulk_len = size_t{8} << 30;
  Client client{primary};
  CHECK(client("SETRANGE k 4294967296 x").starts_with("-ERR string exceeds"));
  CHECK(client("SETBIT k 34359738368 1").starts_with("-ERR bit offset"));
  CHECK(primary.take_stream().empty());
}

TEST_CASE("a replica hides an expired key, but keeps it for a PERSIST that is on its way") {
  Rig primary;
  Rig replica;
  replica.engine.set_replica(true);
  Replayer replayer{replica.engine};
  Client writer{primary};
  Client reader{replica};
  writer("SET k v PX 10");
  REQUIRE(replayer.apply(primary.take_stream()).ok());
  writer("PERSIST k");

  replica.time += 1s;
  CHECK_FALSE(ExpiryCycle{replica.engine}.run_slice());
  CHECK(reader("GET k") == "$-1");
  REQUIRE(replayer.apply(primary.take_stream()).ok());
  CHECK(reader("GET k") == "$1 v");
}

TEST_CASE("the expiry cycle removes the keys that nobody reads, and only those") {
  Rig rig;
  Client client{rig};
  for (int i = 0; i < 1000; ++i) client(fmt::format("SET due:{} v PX 10", i));
  client("SET later v PX 5000");
  client("SET never v");
  rig.take_stream();
  rig.time += 11ms;

  ExpiryCycle{rig.engine}.run_slice();
  CHECK(client("DBSIZE") == ":2");
  CHECK(rig.take_effects().find("DEL due:999") != std::string::npos);
}

TEST_CASE("no step of the expiry cycle is long, even for the last keys of a shrinking table") {
  Rig rig;
  Database& db = rig.engine.keyspace().db(0);
  for (int i = 0; i < 50'000; ++i) db.set(std::to_string(i), "", 1);
  // A slice is then over after its first step.
  rig.reading_takes = ExpiryCycle::kSlice * 3 / 4;

  ExpiryCycle cycle{rig.engine};
  for (int slice = 0; slice < 50'000 && db.size() > 0; ++slice) {
    const size_t before = db.size();
    cycle.run_slice();
    REQUIRE(before - db.size() <= 64);
  }
  CHECK(db.size() == 0);
}

TEST_CASE("a held write waits while reads go on, and nothing expires meanwhile") {
  Rig rig;
  Client client{rig};
  client("SET k v PX 10");
  rig.take_stream();
  rig.engine.holds().set(Holder::ClientPause, Hold::Writes);
  rig.time += 11ms;

  CHECK(client("GET k") == "$-1");
  CHECK(client("SET k w").empty());
  CHECK(client.session.state == Session::State::Postponed);
  CHECK(rig.take_stream().empty());
  rig.engine.holds().set(Holder::ClientPause, Hold::Nothing);
  CHECK(client.session.state == Session::State::Ready);
}

TEST_CASE("a transaction is checked again as a whole before any of it runs") {
  Rig rig;
  bool read_only = false;
  rig.engine.guards().add(GuardStage::Placement, [&](const Call& call) -> Status {
    if (read_only && call.command.has(catalog::Flag::Write)) return fail("READONLY demoted");
    return {};
  });
  Client client{rig};
  for (const char* command : {"MULTI", "GET k", "SET k v"}) client(command);
  read_only = true;
  CHECK(client("EXEC") == "-EXECABORT Transaction discarded because of: READONLY demoted");
  CHECK(client("GET k") == "$-1");
}

TEST_CASE("a watched key that expires or is flushed aborts the transaction") {
  Rig rig;
  Client client{rig};
  client("SET k v PX 10");
  client("WATCH k");
  SECTION("expires") { rig.time += 11ms; }
  SECTION("is flushed") { Client{rig}("FLUSHDB"); }
  client("MULTI");
  CHECK(client("EXEC") == "*-1");
}

TEST_CASE("a message to the publisher itself comes after its reply, not inside it") {
  Rig rig;
  Client client{rig};
  client.session.reply.set_protocol(resp::Protocol::Resp3);
  client.session.identity.protocol = resp::Protocol::Resp3;
  for (const char* command : {"SUBSCRIBE c", "MULTI", "PUBLISH c m", "GET k"}) client(command);
  CHECK(client("EXEC") == "*2 :1 _ >3 $7 message $1 c $1 m");
}

TEST_CASE("a blocked client that goes leaves no wait behind, in any database") {
  Rig rig;
  Client pusher{rig};
  pusher("SELECT 1");
  {
    Client worker{rig};
    worker("SELECT 1");
    worker("BLPOP jobs 0");
    rig.engine.sessions().reset(worker.session);
  }
  pusher("RPUSH jobs a");
  CHECK(pusher("LLEN jobs") == ":1");
}

TEST_CASE("a large value is freed off the keyspace thread, and a small one on it") {
  Rig rig;
  Client client{rig};
  client("SETRANGE large 2000000 x");
  client("SET small x");
  client("DEL large small");
  CHECK(rig.discarded == 1);
}

}  // namespace picket::node::test
