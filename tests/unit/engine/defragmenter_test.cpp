#include "node/engine/defragmenter.hpp"

#include "node/engine/expiry_cycle.hpp"
#include "node/store/slabs.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/engine/rig.hpp"

namespace picket::node::test {
namespace {

/// Keys and members of every kind, of which one in ten is left.
struct Thinned {
  static constexpr int kMade = 3000;

  Thinned() {
    rig.settings.active_defrag_ignore_bytes = 0;
    rig.settings.list_max_listpack_size = 1;
    const std::string padding(200, 'p');
    for (int n = 0; n < kMade; ++n) {
      for (const char* line :
           {"SET text{0} {1} PX 5000", "HSET small{0} f {1}", "HPEXPIRE small{0} 5000 FIELDS 1 f",
            "HSET hash {0} {1}", "HPEXPIRE hash 5000 FIELDS 1 {0}", "SADD set {0}{1}",
            "ZADD ranks {0} {0}{1}", "XADD stream{0} 1 f v"}) {
        client(fmt::format(fmt::runtime(line), n, padding));
      }
      client(fmt::format("RPUSH list {}{}", n % 10 == 0 ? 'k' : 'x', padding));
    }
    for (int n = 0; n < kMade; ++n) {
      if (n % 10 == 0) continue;
      for (const char* line : {"DEL text{0} small{0} stream{0}", "HDEL hash {0}", "SREM set {0}{1}",
                               "ZREM ranks {0}{1}"}) {
        client(fmt::format(fmt::runtime(line), n, padding));
      }
    }
    client("LREM list 0 x" + padding);
    rig.take_stream();
  }

  int run_pass() {
    int slices = 0;
    do {
      defragmenter.run_slice();
      ++slices;
    } while (defragmenter.is_running());
    return slices;
  }

  std::string readings() {
    std::string all;
    for (const char* line : {"HGETALL hash", "SMEMBERS set", "ZRANGE ranks 0 -1",
                             "ZRANGE ranks 0 -1 REV", "ZRANGE ranks 150 151", "LRANGE list 0 -1"}) {
      all += client(line);
    }
    for (int n = 0; n < kMade; n += 10) {
      for (const char* line :
           {"GET text{}", "PEXPIRETIME text{}", "HGETALL small{}", "XRANGE stream{} - +"}) {
        all += client(fmt::format(fmt::runtime(line), n));
      }
    }
    return all;
  }

  Rig rig;
  Client client{rig};
  Defragmenter defragmenter{rig.engine};
};

/// Stands for a snapshot that has saved nothing yet.
struct IdleSnapshot final : SnapshotHook {
  void save_now(const Dataset&, const Entry&) override { FAIL("nothing changes"); }
  void adopt(const Dataset&, EntryPtr) override { FAIL("nothing leaves"); }
  void adopt(std::shared_ptr<const Dataset>) override { FAIL("nothing is flushed"); }
  bool postpones_write(const Dataset&, const Entry&) override { return false; }
};

}  // namespace

TEST_CASE("a pass closes the gaps in slices, and changes nothing that can be read") {
  const size_t others = slabs::usage().gap_bytes;
  Thinned data;
  data.rig.settings.active_defrag_threshold_lower = 0;
  const std::string before = data.readings();
  const size_t gaps = slabs::usage().gap_bytes;
  data.rig.reading_takes = 20us;
  CHECK(data.run_pass() > 10);
  data.rig.reading_takes = {};
  CHECK(slabs::usage().gap_bytes <= others + gaps / 10);
  CHECK((data.readings() == before));
  CHECK(data.rig.take_effects().empty());

  data.rig.time += 1min;
  ExpiryCycle expiry{data.rig.engine};
  for (int cycle = 0; cycle < 10; ++cycle) expiry.run_slice();
  CHECK(data.rig.engine.keyspace().stats.expired_keys == Thinned::kMade / 10);
  CHECK(data.rig.engine.keyspace().stats.expired_fields == 2 * Thinned::kMade / 10);
}

TEST_CASE("a value stays where it is while a snapshot or a unit may point to it") {
  Thinned data;
  data.rig.settings.active_defrag_threshold_lower = 0;
  Keyspace& keyspace = data.rig.engine.keyspace();
  const auto addresses = [&](std::string_view prefix) {
    std::vector<const Entry*> entries;
    for (int n = 0; n < Thinned::kMade; n += 10)
      entries.push_back(keyspace.db(0).peek(fmt::format("{}{}", prefix, n)));
    return entries;
  };
  const auto texts = addresses("text");
  const auto hashes = addresses("small");
  data.rig.engine.in_unit([&] { data.run_pass(); });
  CHECK((addresses("text") == texts));

  IdleSnapshot snapshot;
  keyspace.begin_snapshot(snapshot);
  data.run_pass();
  keyspace.end_snapshot();
  CHECK((addresses("small") == hashes));
  CHECK((addresses("text") != texts));
  CHECK(std::ranges::none_of(
      addresses("text"), [&](const Entry* entry) { return entry->stamp() == keyspace.stamp(); }));
}

}  // namespace picket::node::test
