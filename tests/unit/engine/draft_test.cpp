#include "node/engine/draft.hpp"

#include "node/commands/transfer_commands.hpp"
#include "node/engine/replayer.hpp"
#include "node/store/digest.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/engine/rig.hpp"

namespace picket::node::test {
namespace {

/// Each # is a number from 1 to 40. The first few of these make values that keep a journal.
constexpr size_t kFillers = 8;
constexpr std::string_view kChanges[] = {"RPUSH list # # #",
                                         "HSET hash # #",
                                         "SADD set m# m#",
                                         "ZADD zset # m#",
                                         "XADD stream * f #",
                                         "BF.ADD filter #",
                                         "SETRANGE text #999 #",
                                         "XGROUP CREATE stream g 0 MKSTREAM",
                                         "LPUSH list #",
                                         "LPOP list 2",
                                         "RPOP list",
                                         "LSET list # x",
                                         "LINSERT list BEFORE # x",
                                         "LREM list -2 #",
                                         "LTRIM list 1 -2",
                                         "LMOVE list list LEFT RIGHT",
                                         "LMOVE list other RIGHT LEFT",
                                         "HDEL hash # #",
                                         "HINCRBY hash # 1",
                                         "HPEXPIRE hash # FIELDS 1 #",
                                         "HPERSIST hash FIELDS 1 #",
                                         "HGETDEL hash FIELDS 1 #",
                                         "SREM set m#",
                                         "SMOVE set other m#",
                                         "SUNIONSTORE other set",
                                         "ZINCRBY zset # m#",
                                         "ZPOPMIN zset 2",
                                         "ZREMRANGEBYSCORE zset # 20",
                                         "ZREMRANGEBYRANK zset 3 4",
                                         "APPEND text #",
                                         "SETBIT text #000 1",
                                         "XTRIM stream MAXLEN #",
                                         "XTRIM stream MAXLEN 30 ACKED",
                                         "XREADGROUP GROUP g c# COUNT 3 STREAMS stream >",
                                         "XAUTOCLAIM stream g c# 0 0 COUNT 2",
                                         "XACK stream g 1000-#",
                                         "XNACK stream g FAIL IDS 1 1000-#",
                                         "XDEL stream 1000-#",
                                         "XGROUP DELCONSUMER stream g c#",
                                         "XGROUP SETID stream g 1000-#",
                                         "XGROUP DESTROY stream g",
                                         "XADD stream IDMP p r# * f 1",
                                         "XCFGSET stream IDMP-MAXSIZE #",
                                         "ARSET array # x",
                                         "JSON.SET document $ [#]",
                                         "JSON.ARRAPPEND document $ #",
                                         "PEXPIRE list #0",
                                         "PERSIST list",
                                         "PEXPIRE zset #0",
                                         "RENAME hash other",
                                         "COPY zset other REPLACE",
                                         "DEL other",
                                         "MOVE set 1",
                                         "SWAPDB 1 2"};

/// A keyspace in which even small containers take their large forms.
struct Subject {
  Subject() {
    add_transfer_commands(rig.engine.registry());
    Settings& limits = rig.settings;
    limits.hash_max_listpack_entries = limits.set_max_listpack_entries = 4;
    limits.zset_max_listpack_entries = limits.list_max_listpack_size = 4;
  }

  uint64_t digest() {
    uint64_t sum = 0;
    for (int db = 0; db < 3; ++db) {
      Cursor cursor = 0;
      do {
        cursor = rig.engine.keyspace().db(db).scan(
            cursor, [&](const Entry& entry) { sum += digest_of(entry).sum() * (2 * db + 1); });
      } while (cursor != 0);
    }
    return sum;
  }

  /// Runs it on `draft`, if there is one, as a step does.
  std::string run(const std::string& line, Draft* draft) {
    const std::vector<std::string> words = split_words(line).take();
    const std::vector<std::string_view> args{words.begin(), words.end()};
    const Call call{client.session, *catalog::identify(args), args, Origin::Transaction};
    rig.engine.in_unit([&] {
      if (draft != nullptr) {
        draft->begin();
        for_each_claim(call, [draft](const Claim& claim) { draft->show(claim); });
      }
      const Status outcome = rig.engine.runner().run(call, client.session.reply);
      if (!outcome) client.session.reply.error(outcome.message());
      if (draft != nullptr) draft->lift();
    });
    return client.take_output();
  }

  Rig rig;
  Client client{rig};
};

std::string draw_change(Random& random, size_t choices) {
  std::string line;
  for (const char letter : kChanges[random.below(choices)]) {
    line += letter == '#' ? std::to_string(1 + random.below(40)) : std::string{letter};
  }
  return line;
}

}  // namespace

TEST_CASE("a draft shows only to its own steps, and is kept or dropped whole") {
  const uint64_t seed = GENERATE(range(0, 12));
  Random random{seed};
  Subject drafted;
  Subject plain;
  Subject replica;
  Replayer replayer{replica.rig.engine};
  for (int round = 0; round < 120; ++round) {
    const bool fills = round < 30;
    const bool keeps = fills || random.below(2) == 0;
    const uint64_t before = drafted.digest();
    Engine& engine = drafted.rig.engine;
    Draft draft{engine.keyspace(), engine.stream(), engine.changes()};
    for (size_t steps = 1 + random.below(12); steps > 0; --steps) {
      const std::string line = draw_change(random, fills ? kFillers : std::size(kChanges));
      INFO("seed " << seed << ", round " << round << ": " << line);
      const std::string reply = drafted.run(line, &draft);
      if (keeps) REQUIRE(reply == plain.run(line, nullptr));
      REQUIRE(drafted.digest() == before);
      REQUIRE(engine.stream().pending().empty());
    }
    if (keeps) engine.in_unit([&draft] { draft.keep(); });
    INFO("seed " << seed << ", round " << round);
    REQUIRE(drafted.digest() == plain.digest());
    REQUIRE(replayer.apply_faithfully(drafted.rig.take_stream()).ok());
    REQUIRE(replica.digest() == plain.digest());
    if (!fills) drafted.rig.time = plain.rig.time += 3ms;
  }
}

}  // namespace picket::node::test
