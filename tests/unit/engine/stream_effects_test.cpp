// What streams, HyperLogLogs and throttles replicate. The differential test covers their replies.
#include "tests/support/catch.hpp"
#include "tests/unit/engine/rig.hpp"

namespace picket::node::test {

TEST_CASE("XADD replicates its id and the exact outcome of its trim, even if the clock goes back") {
  Rig rig;
  rig.settings.stream_node_max_entries = 2;
  Client client{rig};
  client("XADD s * f 1");
  client("XADD s MAXLEN ~ 1 * f 2");
  rig.time -= 500ms;
  client("XADD s MINID ~ 5000 * f 3");
  CHECK(rig.take_effects() == "XADD s 1000-0 f 1; XADD s 1000-1 f 2; XADD s MAXLEN 0 1000-2 f 3");
}

TEST_CASE("a blocked group read is served by the next entry, and replicated as a claim") {
  Rig rig;
  Client reader{rig};
  Client writer{rig};
  writer("XGROUP CREATE s g $ MKSTREAM");
  rig.take_stream();
  reader("XREADGROUP GROUP g ann BLOCK 0 STREAMS s >");
  rig.time += 5ms;
  writer("XADD s 7-0 f v");
  CHECK(reader.take_output() == "*1 *2 $1 s *1 *2 $3 7-0 *2 $1 f $1 v");
  CHECK(rig.take_effects() ==
        "XGROUP CREATECONSUMER s g ann; XADD s 7-0 f v; MULTI; "
        "XCLAIM s g ann 0 7-0 TIME 1005 RETRYCOUNT 1 FORCE JUSTID; "
        "XGROUP SETID s g 7-0 ENTRIESREAD 1; EXEC");
}

TEST_CASE("an entry can be claimed once it has been idle long enough") {
  Rig rig;
  Client client{rig};
  client("XADD s 7-0 f v");
  client("XGROUP CREATE s g 0");
  client("XREADGROUP GROUP g ann STREAMS s >");
  rig.time += 99ms;
  CHECK(client("XAUTOCLAIM s g bob 100 0 JUSTID") == "*3 $3 0-0 *0 *0");
  rig.time += 1ms;
  CHECK(client("XPENDING s g IDLE 100 - + 9") == "*1 *4 $3 7-0 $3 ann :100 :1");
  CHECK(client("XAUTOCLAIM s g bob 100 0 JUSTID") == "*3 $3 0-0 *1 $3 7-0 *0");
  CHECK(client("XCLAIM s g ann 100 7-0") == "*0");
}

TEST_CASE("reading through a group does not spoil a watch on its stream") {
  Rig rig;
  Client client{rig};
  client("XADD s 7-0 f v");
  client("XGROUP CREATE s g 0");
  client("WATCH s");
  client("XREADGROUP GROUP g ann STREAMS s >");
  client("MULTI");
  client("XACK s g 7-0");
  CHECK(client("EXEC") == "*1 :1");
}

TEST_CASE("only a primary writes the count that PFCOUNT caches") {
  Rig rig;
  Client client{rig};
  client("PFADD h a b");
  rig.take_stream();
  const std::string stale = client("GET h");
  rig.engine.set_replica(true);
  CHECK(client("PFCOUNT h") == ":2");
  CHECK(client("GET h") == stale);
  rig.engine.set_replica(false);
  client("PFCOUNT h");
  client("PFCOUNT h");
  CHECK(rig.take_effects() == "PFCOUNT h");
}

TEST_CASE("CL.THROTTLE replicates the bucket's new state, and nothing when it refuses") {
  Rig rig;
  Client client{rig};
  CHECK(client("CL.THROTTLE user 15 30 60") == "*5 :0 :16 :15 :-1 :2");
  rig.time += 500ms;
  CHECK(client("CL.THROTTLE user 15 30 60 16") == "*5 :1 :16 :15 :2 :2");
  CHECK(rig.take_effects() == "SET user 3000000000 PXAT 3000");
}

}  // namespace picket::node::test
