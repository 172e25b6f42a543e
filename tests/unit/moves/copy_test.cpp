#include <algorithm>

#include "node/commands/transfer_commands.hpp"
#include "node/migration/exporter.hpp"
#include "node/migration/importer.hpp"
#include "node/migration/sweeper.hpp"
#include "node/store/traits.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/engine/rig.hpp"

namespace picket::node::test {
namespace {

constexpr std::string_view kAccepted;

using migration::Holdings;

/// A source and a target with a batch on its way between them.
class Passage {
 public:
  explicit Passage(Holdings moving) : batch(std::move(moving)) {
    add_transfer_commands(source.engine.registry());
    add_transfer_commands(target.engine.registry());
    // SORT asks whether its user may read the keys of its patterns.
    at_source.session.identity.user =
        std::make_shared<access::User>(access::User::parse("user sorter on ~* +@all").take());
    for (Client* client : {&at_source, &at_target}) {
      (*client)(fmt::format("SELECT {}", migration::database_of(batch)));
    }
  }

  void begin(topology::FeatureLevel level = topology::kTopFeatureLevel) {
    source.take_stream();
    exporter.emplace(source.engine, batch, level);
  }

  /// Returns the bytes that were copied.
  size_t step() {
    exporter->on_stream(source.take_stream());
    const size_t copied = exporter->step();
    while (exporter->has_frames()) REQUIRE(apply(exporter->take_frame().view()) == kAccepted);
    return copied;
  }

  std::string apply(std::string_view frame) {
    Status outcome;
    target.engine.in_unit([&] { outcome = importer.apply(frame); });
    return outcome ? "" : outcome.message();
  }

  Holdings batch;
  Rig source;
  Rig target;
  Client at_source{source};
  Client at_target{target};
  std::optional<migration::Exporter> exporter;
  migration::Importer importer{target.engine, batch};
};

std::string sorted_words(const std::string& reply) {
  std::vector<std::string> words = split_words(reply).take();
  std::ranges::sort(words);
  return fmt::to_string(fmt::join(words, " "));
}

std::string contents(Client& client, const std::string& key) {
  const std::string type = client("TYPE " + key);
  const std::string head = type + client("PEXPIRETIME " + key);
  if (type == "+hash") {
    return head + sorted_words(client("HGETALL " + key)) +
           client("HPEXPIRETIME " + key + " FIELDS 3 m1 m2 m3");
  }
  if (type == "+set") return head + sorted_words(client("SMEMBERS " + key));
  if (type == "+zset") return head + client("ZRANGE " + key + " 0 -1 WITHSCORES");
  return head + client(type == "+list" ? "LRANGE " + key + " 0 -1" : "GET " + key);
}

void fill(Client& client, std::string_view command, std::string_view pattern, int count) {
  for (int i = 0; i < count; i += 100) {
    std::string line{command};
    for (int n = i; n < i + 100; ++n) line += fmt::format(fmt::runtime(pattern), n);
    client(line);
  }
}

/// {0} and {1} are numbers of keys, of which 0 and 1 start out large; {2} is a small number.
constexpr std::array kWrites{
    "INCR n{0}",
    "APPEND t{0} x",
    "SETRANGE t{0} {2} y",
    "DEL n{0} n{1}",
    "MSET n{0} 1 n{1} 2",
    "RENAME n{0} n{1}",
    "RPUSH l{0} {2}",
    "LPOP l{0}",
    "LMOVE l{0} l{1} LEFT RIGHT",
    "HINCRBY h{0} c{2} 3",
    "HDEL h{0} m{2}",
    "HPEXPIRE h{0} 90000 FIELDS 1 m{2}",
    "SADD s{0} a{2}",
    "SREM s{0} m{2}",
    "SMOVE s{0} s{1} m{2}",
    "ZINCRBY z{0} 1.5 m{2}",
    "ZPOPMIN z{0}",
    "ZREM z{0} m{2}",
    "PEXPIRE h{0} 50000",
    "PEXPIRE n{0} 2{2}",
    "SORT l{0} BY n* LIMIT 0 5 STORE l9{1}",
    "COPY n{0} n{1} REPLACE",
};

}  // namespace

TEST_CASE("a database that is written to while it is copied arrives as it ends up") {
  const uint64_t seed = GENERATE(range(1, 9));
  CAPTURE(seed);
  Random random{seed};
  Passage passage{{.databases = {3}}};
  Client& client = passage.at_source;
  fill(client, "MSET", " n{0} {0}", 600);
  for (const int key : {0, 1}) {
    fill(client, fmt::format("HSET h{}", key), " m{0} {0}", 3000);
    fill(client, fmt::format("SADD s{}", key), " m{0}", 3000);
    fill(client, fmt::format("ZADD z{}", key), " {0} m{0}", 3000);
    fill(client, fmt::format("RPUSH l{}", key), " {0}", 3000);
    client(fmt::format("SETRANGE t{} 200000 end", key));
  }

  passage.begin();
  for (int steps = 0, after = 0; after < 20 || !passage.exporter->is_complete(); ++steps) {
    REQUIRE(steps < 5000);
    for (uint64_t writes = random.below(2 * seed); writes > 0; --writes) {
      const auto number = [&] { return random.below(random.below(2) == 0 ? 2 : 40); };
      client(fmt::format(fmt::runtime(kWrites[random.below(kWrites.size())]), number(), number(),
                         random.below(8)));
    }
    passage.target.time = passage.source.time += 1ms;
    passage.step();
    after += passage.exporter->is_complete();
  }

  for (int number = 0; number < 1000; ++number) {
    for (const char kind : std::string_view{number < 40 ? "nthszl" : "nl"}) {
      const std::string key = fmt::format("{}{}", kind, number);
      CAPTURE(key);
      const bool equal = contents(client, key) == contents(passage.at_target, key);
      REQUIRE(equal);
    }
  }
}

TEST_CASE("a large hash is copied in small parts however often its fields change") {
  Passage passage{{{{slot_of("h"), slot_of("h")}}}};
  fill(passage.at_source, "HSET h", " m{0} {0}", 20000);
  passage.at_source("SET elsewhere 1");
  passage.begin();
  for (int field = 0; !passage.exporter->is_complete(); field += 700) {
    passage.at_source(fmt::format("HINCRBY h m{} 5", field));
    passage.at_source("INCR elsewhere");
    REQUIRE(passage.step() < 20'000);
  }
  CHECK((contents(passage.at_source, "h") == contents(passage.at_target, "h")));
  CHECK(passage.at_target("DBSIZE") == ":1");
}

TEST_CASE("a stream, an array and a filter that are in use go in pieces, and arrive exactly") {
  // {0} is an entry's id, {1} a group's number and {2} a consumer's.
  constexpr std::array kUses{
      "XADD x * f {0}",
      "XADD x MAXLEN 1450 * f v",
      "XDEL x {0}",
      "XACK x g{1} {0}",
      "XREADGROUP GROUP g{1} c{2} COUNT 9 STREAMS x >",
      "XCLAIM x g{1} c{2} 0 {0}",
      "XAUTOCLAIM x g{1} c{2} 0 {0} COUNT 5",
      "XGROUP CREATECONSUMER x g{1} idle{2}",
      "XGROUP DELCONSUMER x g{1} c{2}",
      "XGROUP CREATE x g{1} 0",
      "XGROUP SETID x g{1} {0}",
      "XGROUP DESTROY x g{2}{1}",
      "XGROUP CREATE x g{2}{1} 0",
      "XCLAIM x g{2}{1} c 0 {0} FORCE",
      "XNACK x g{1} SILENT IDS 1 {0} FORCE",
      "XREADGROUP GROUP g{1} c{2} COUNT 2 CLAIM 500 STREAMS x >",
      "XACKDEL x g{1} DELREF IDS 1 {0}",
      "XTRIM x MINID {0} ACKED",
      "XADD x IDMP p{1} {0} * f v",
      "XADD x IDMPAUTO q{2} * f {1}",
      "ARSET a {0} x y",
      "ARINSERT a {0}",
      "ARDEL a {0}",
      "BF.ADD b {0}",
      "BF.MADD b a{0} b{0} c{0}",
      "BF.INSERT b NOCREATE ITEMS d{0}",
  };
  const uint64_t seed = GENERATE(range(1, 7));
  CAPTURE(seed);
  Random random{seed};
  Passage passage{{.databases = {3}}};
  Client& client = passage.at_source;
  for (int id = 1; id <= 1500; ++id) client(fmt::format("XADD x {} f v", id));
  for (const int group : {0, 1}) {
    client(fmt::format("XGROUP CREATE x g{} 0", group));
    for (int consumer = 0; consumer < 6; ++consumer) {
      client(fmt::format("XREADGROUP GROUP g{} c{} COUNT 200 STREAMS x >", group, consumer));
    }
  }
  client("XDEL x 700");
  client("XNACK x g0 FAIL IDS 3 9 7 8");
  client("XCFGSET x IDMP-MAXSIZE 200 IDMP-DURATION 2");
  for (int id = 1; id <= 600; ++id) client(fmt::format("XIDMPRECORD x p{} {} {}", id % 3, id, id));
  fill(client, "ARMSET a", " {0} {0}", 5000);
  client("BF.RESERVE b 0.01 10 EXPANSION 15000");
  fill(client, "BF.MADD b", " old{0}", 100);

  passage.begin();
  for (int steps = 0; !passage.exporter->is_complete(); ++steps) {
    REQUIRE(steps < 1000);
    for (uint64_t uses = 3 * (seed - 1); uses > 0; --uses) {
      const uint64_t id = 1 + random.below(1500);
      const uint64_t group = random.below(3);
      const uint64_t consumer = random.below(3);
      client(fmt::format(fmt::runtime(kUses[random.below(kUses.size())]), id, group, consumer));
    }
    passage.target.time = passage.source.time += 100ms;
    REQUIRE(passage.step() < 80'000);
  }
  for (const char* key : {"x", "b", "a"}) {
    CAPTURE(key);
    const Entry* copy = passage.target.engine.keyspace().db(3).peek(key);
    REQUIRE(copy != nullptr);
    const Entry& original = *passage.source.engine.keyspace().db(3).peek(key);
    CHECK(traits_of(original.type()).compare(original, *copy, 0) == Difference::None);
    CHECK(digest_of(original).sum() == digest_of(*copy).sum());
  }
  CHECK((client("XPENDING x g0 - + 2000") == passage.at_target("XPENDING x g0 - + 2000")));
  CHECK(client("XINFO GROUPS x") == passage.at_target("XINFO GROUPS x"));
}

TEST_CASE("documents and sketches that are in use go in pieces, and arrive exactly") {
  constexpr std::array kUses{
      "JSON.SET j $.m{0} [{0}]",
      "JSON.DEL j $.m{0}",
      "JSON.ARRPOP j $.m{0}",
      "JSON.MSET j $.a {0} small $ 1",
      "CF.ADD c {0}",
      "CF.DEL c old{0}",
      "CMS.INCRBY m {0} 3",
      "TOPK.ADD t {0} old{0}",
      "TDIGEST.ADD d {0}",
  };
  const uint64_t uses_in_step = GENERATE(0, 1, 6);
  CAPTURE(uses_in_step);
  Random random{uses_in_step};
  Passage passage{{.databases = {3}}};
  Client& client = passage.at_source;
  for (const char* line : {"JSON.SET j $ {}", "CF.RESERVE c 400000", "CMS.INITBYDIM m 30000 3",
                           "TOPK.RESERVE t 500 9000 2 0.9", "TDIGEST.CREATE d COMPRESSION 2000"}) {
    client(line);
  }
  fill(client, "JSON.MSET", R"( j $.m{0} '[{0},{{"a":[]}},"text"]')", 1500);
  fill(client, "CF.INSERT c ITEMS", " old{0}", 1500);
  fill(client, "TOPK.ADD t", " old{0}", 600);
  fill(client, "TDIGEST.ADD d", " {0}", 9000);

  passage.begin();
  for (int steps = 0; !passage.exporter->is_complete(); ++steps) {
    REQUIRE(steps < 1000);
    for (uint64_t uses = 0; uses < uses_in_step; ++uses) {
      client(fmt::format(fmt::runtime(kUses[random.below(kUses.size())]), random.below(1500)));
    }
    if (uses_in_step > 1 && steps % 100 == 50) client("CMS.MERGE m 2 m m");
    REQUIRE(passage.step() < 60'000);
  }
  for (const std::string key : {"j", "c", "m", "t", "d"}) {
    CAPTURE(key);
    CHECK((client("DUMP " + key) == passage.at_target("DUMP " + key)));
  }
}

TEST_CASE("no piece is sent to a target that may be of the first release, or taken from a client") {
  Passage passage{{.databases = {3}}};
  passage.at_source("BF.RESERVE b 0.01 200000");
  passage.begin(topology::FeatureLevel::Initial);
  while (!passage.exporter->is_complete()) passage.step();
  const std::string effects = passage.target.take_effects();
  CHECK((effects.find("RESTORE b ") != std::string::npos));
  CHECK((effects.find("PIECE") == std::string::npos));
  CHECK(passage.at_target("PICKET PIECE b ITEMS 0 1").starts_with("-ERR PICKET PIECE is only"));
}

TEST_CASE("a frame may only write to its batch") {
  Passage passage{{{{slot_of("k"), slot_of("k")}}}};
  const auto apply = [&](std::initializer_list<std::string_view> words) {
    Buffer frame;
    resp::Writer{frame}.bulks(words);
    return passage.apply(frame.view());
  };
  CHECK(apply({"SET", "k", "v"}) == kAccepted);
  CHECK(apply({"SET", "other", "v"}) != kAccepted);
  CHECK(apply({"FLUSHALL"}) != kAccepted);
  CHECK(apply({"NONSENSE"}) != kAccepted);
  CHECK(passage.apply("*2\r\n$3\r\nDEL\r\n") == "ERR the frame ends inside a command");
  CHECK(passage.target.take_effects() == "SET k v");
}

TEST_CASE("hidden keys are neither listed nor expired, until they are swept away") {
  Rig rig;
  Client client{rig};
  const Holdings away{{{slot_of("gone"), slot_of("gone")}}};
  client("SET kept 1");
  client("SET gone 1 PX 5");
  rig.take_stream();
  rig.engine.keyspace().db(0).hide(migration::slots_in(away, 0));
  CHECK(client("DBSIZE") == ":1");
  CHECK(client("KEYS *") == "*1 $4 kept");
  CHECK(client("SCAN 0") == "*2 $1 0 *1 $4 kept");
  rig.time += 1s;
  for (int draw = 0; draw < 20; ++draw) CHECK(client("RANDOMKEY") == "$4 kept");
  client("EXISTS gone");
  CHECK(rig.take_effects().empty());

  migration::Sweeper sweeper{rig.engine};
  for (sweeper.clear(away); !sweeper.is_done();) sweeper.step();
  CHECK(rig.take_effects() == "UNLINK gone");
  CHECK(rig.engine.keyspace().db(0).dataset()->size() == 1);
}

}  // namespace picket::node::test
