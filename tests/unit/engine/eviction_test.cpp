#include "node/engine/eviction.hpp"

#include "tests/support/catch.hpp"
#include "tests/unit/engine/rig.hpp"

namespace picket::node::test {
namespace {

constexpr std::string_view kOutOfMemory =
    "-OOM command not allowed when used memory > 'maxmemory'.";

/// A node on which every key takes one byte, so that `maxmemory` is a number of keys.
struct Cache {
  Cache(EvictionPolicy policy, size_t keys) {
    rig.engine.keyspace().random = Random{1};
    rig.meter = [this] { return count_keys(); };
    rig.settings.maxmemory = keys;
    rig.settings.maxmemory_policy = policy;
    eviction.emplace(rig.engine);
  }

  size_t count_keys() {
    size_t keys = 0;
    for (int db = 0; db < rig.engine.keyspace().databases_in_use(); ++db) {
      if (const Dataset* data = rig.engine.keyspace().db(db).dataset()) keys += data->size();
    }
    return keys;
  }

  /// Runs `command` on the keys from `prefix`0 on, and returns how many replies were `wanted`.
  int each(std::string_view command, std::string_view prefix, int keys, std::string_view rest = "",
           std::string_view wanted = ":1") {
    int matches = 0;
    for (int i = 0; i < keys; ++i) {
      matches += client(fmt::format("{} {}{} {}", command, prefix, i, rest)) == wanted ? 1 : 0;
    }
    return matches;
  }

  Rig rig;
  std::optional<Eviction> eviction;
  Client client{rig};
};

}  // namespace

TEST_CASE("without eviction a full node refuses new data, but reads and deletes") {
  Cache cache{EvictionPolicy::NoEviction, 2};
  cache.client("MSET a 1 b 2 c 3");
  CHECK(cache.client("SET d 4") == kOutOfMemory);
  CHECK(cache.client("GET a") == "$1 1");
  cache.client("MULTI");
  CHECK(cache.client("GET a") == "+QUEUED");
  CHECK(cache.client("SET d 4") == kOutOfMemory);
  CHECK(cache.client("EXEC").starts_with("-EXECABORT"));
  CHECK(cache.client("DEL a") == ":1");
  CHECK(cache.client("SET d 4") == "+OK");
}

TEST_CASE("a transaction runs whole, or not at all if memory ran out after it was queued") {
  Cache cache{EvictionPolicy::NoEviction, 1};
  Client late{cache.rig};
  late("MULTI");
  late("SET late 1");
  cache.client("MULTI");
  cache.each("SET", "k", 3, "v");
  CHECK(cache.client("EXEC") == "*3 +OK +OK +OK");
  CHECK(late("EXEC").starts_with("-EXECABORT Transaction discarded because of: OOM"));
}

TEST_CASE("eviction keeps up with short requests that store much, however slow it is") {
  Cache cache{EvictionPolicy::AllKeysRandom, 1000};
  int made = 0;
  cache.rig.engine.registry().add("lolwut", [&made](Context& ctx, Args) {
    for (int key = 0; key < 300; ++key) ctx.db.set(std::to_string(made++), "v");
    ctx.reply.ok();
    return Status{};
  });
  cache.rig.engine.registry().add("role", [](Context&, Args) { return Status{}; });
  cache.rig.reading_takes = Eviction::kSlice;
  const bool in_background = GENERATE(false, true);
  for (int request = 0; request < 20; ++request) {
    cache.client("LOLWUT");
    in_background ? (void)cache.eviction->run_slice() : (void)cache.client("ROLE");
    CHECK(cache.count_keys() <= 1000);
  }
}

TEST_CASE("LRU and LFU keep the keys that are in use") {
  using enum EvictionPolicy;
  Cache cache{GENERATE(AllKeysLru, AllKeysLfu, VolatileLru, VolatileLfu), 1000};
  cache.each("SET", "hot", 100, "v EX 9999");
  for (int round = 0; round < 30; ++round) {
    cache.rig.time += 1s;
    cache.each("SET", fmt::format("cold{}-", round), 100, "v EX 9999");
    cache.each("GET", "hot", 100);
  }
  CHECK(cache.each("EXISTS", "hot", 100) >= 99);
  CHECK(cache.count_keys() == 1001);
}

TEST_CASE("volatile policies spare keys without a deadline, and then refuse writes") {
  using enum EvictionPolicy;
  Cache cache{GENERATE(VolatileLru, VolatileLfu, VolatileRandom, VolatileTtl), 100};
  cache.client("SELECT 3");
  cache.each("SET", "passing", 60, "v EX 9999");
  cache.client("SELECT 0");
  CHECK(cache.each("SET", "lasting", 110, "v", kOutOfMemory) == 9);
  CHECK(cache.each("EXISTS", "lasting", 110) == 101);
  CHECK(cache.rig.engine.keyspace().stats.evicted_keys == 60);
}

TEST_CASE("a candidate that has since been made to persist is not evicted") {
  Cache cache{EvictionPolicy::VolatileLru, 50};
  cache.each("SET", "k", 60, "v EX 9999");
  cache.rig.settings.maxmemory = 100;
  const int kept = cache.each("PERSIST", "k", 60);
  cache.rig.settings.maxmemory = 50;
  cache.each("SET", "other", 20, "v EX 9999");
  CHECK(cache.each("EXISTS", "k", 60) == kept);
}

TEST_CASE("volatile-ttl evicts the keys that would expire soonest") {
  Cache cache{EvictionPolicy::VolatileTtl, 400};
  cache.each("SET", "soon", 200, "v EX 100");
  cache.each("SET", "late", 300, "v EX 9999");
  CHECK(cache.each("EXISTS", "late", 300) >= 295);
}

TEST_CASE("an eviction is replicated as DEL and spoils a watch, and a replica evicts nothing") {
  Cache cache{EvictionPolicy::VolatileRandom, 1};
  cache.client("SET victim v EX 9999");
  Client watcher{cache.rig};
  watcher("WATCH victim");
  cache.client("SET other v");
  cache.rig.take_stream();

  cache.rig.engine.set_replica(true);
  cache.eviction->run_slice();
  CHECK(cache.count_keys() == 2);
  cache.rig.engine.set_replica(false);
  cache.eviction->run_slice();
  CHECK(cache.rig.take_effects() == "DEL victim");
  watcher("MULTI");
  CHECK(watcher("EXEC") == "*-1");
}

}  // namespace picket::node::test
