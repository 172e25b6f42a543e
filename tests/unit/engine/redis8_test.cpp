// What Redis 8 has added, where the outcome depends on the clock.
#include "common/base/heavy_hitters.hpp"
#include "node/commands/transfer_commands.hpp"
#include "node/engine/eviction.hpp"
#include "node/engine/replayer.hpp"
#include "node/store/digest.hpp"
#include "node/store/types/stream.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/engine/rig.hpp"

namespace picket::node::test {

TEST_CASE("a request is remembered for its time, and then forgotten on every copy") {
  Rig rig;
  Client client{rig};
  rig.settings.stream_idmp_duration = 5;
  CHECK(client("XADD s IDMP p first * f v") == "$6 1000-0");
  CHECK(client("XADD s IDMP q other * f v") == "$6 1000-1");
  rig.time += 4999ms;
  CHECK(client("XADD s IDMP p first * f v") == "$6 1000-0");
  rig.time += 1ms;
  CHECK((client("XINFO STREAM s").find("iids-tracked :0") != std::string::npos));
  CHECK(client("XADD s IDMP p first * f v") == "$6 6000-0");

  Rig copy;
  add_transfer_commands(copy.engine.registry());
  REQUIRE(Replayer{copy.engine}.apply_faithfully(rig.take_stream()).ok());
  const Entry& replayed = *copy.engine.keyspace().db(0).peek("s");
  CHECK(replayed.as<Stream>().producers().size() == 1);
  CHECK(digest_of(replayed).sum() == digest_of(*rig.engine.keyspace().db(0).peek("s")).sum());
}

TEST_CASE("a reader that waits to claim is served when an entry has been idle or is released") {
  Rig rig;
  Client worker{rig};
  Client reader{rig};
  worker("XADD s 1-1 f v");
  worker("XGROUP CREATE s g 0");
  worker("XREADGROUP GROUP g worker STREAMS s >");
  CHECK(reader("XREADGROUP GROUP g reader CLAIM 500 BLOCK 0 STREAMS s >").empty());

  rig.time += 300ms;
  worker("XCLAIM s g worker 0 1-1");
  for (const Millis step : {200ms, 299ms}) {
    rig.time += step;
    rig.engine.blocking().time_out_waits();
    CHECK(reader.take_output().empty());
  }
  rig.time += 1ms;
  CHECK(rig.engine.waiters().next_deadline() == rig.now());
  rig.engine.blocking().time_out_waits();
  CHECK(reader.take_output() == "*1 *2 $1 s *1 *4 $3 1-1 *2 $1 f $1 v :500 :2");

  CHECK(worker("XREADGROUP GROUP g worker CLAIM 500 BLOCK 0 STREAMS s >").empty());
  CHECK(reader("XNACK s g SILENT IDS 1 1-1") == ":1");
  CHECK(worker.take_output().ends_with(":1800 :2"));
  CHECK(rig.engine.waiters().next_deadline() == Instant::max());
}

TEST_CASE("under an LRM policy only a change counts as a use") {
  Rig rig;
  Client client{rig};
  rig.settings.maxmemory_policy = EvictionPolicy::AllKeysLrm;
  const Eviction eviction{rig.engine};
  client("SADD read a");
  client("SADD written a");
  rig.time += 60s;
  client("SMEMBERS read");
  client("SADD read a");
  client("SUNIONSTORE copy read");
  client("SADD written b");
  CHECK(client("OBJECT IDLETIME read") == ":60");
  CHECK(client("OBJECT IDLETIME written") == ":0");
}

TEST_CASE("a heavy name that comes late is found, within the stated error") {
  HeavyHitters hitters;
  uint64_t all = 0;
  for (int round = 0; round < 30'000; ++round) {
    hitters.add(std::to_string(round), 10);
    const bool heavy = round >= 20'000 && round % 50 == 0;
    if (heavy) hitters.add("heavy", 10);
    all += heavy ? 20 : 10;
  }
  const auto [name, total] = hitters.top(1).front();
  CHECK(name == "heavy");
  CHECK(total <= 2000);
  CHECK(total >= 2000 - 2 * all / HeavyHitters::kCapacity);
}

}  // namespace picket::node::test
