#include <set>

#include "node/audit/examine.hpp"
#include "node/audit/survey.hpp"
#include "node/persist/dump.hpp"
#include "node/store/types/hash.hpp"
#include "node/store/types/hyperloglog.hpp"
#include "node/store/types/list.hpp"
#include "node/store/types/set.hpp"
#include "node/store/types/sorted_set.hpp"
#include "node/store/types/stream.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/persist/values.hpp"

namespace picket::node::audit {
namespace {

using Lines = std::set<std::string>;
using Detail = Survey::Detail;

const Lines kNothing;

struct Side {
  Side() { keyspace.expiry = Expiry::Ignore; }

  Keyspace keyspace;
  std::vector<std::string> libraries;
  Copy copy{keyspace, [] { return 0; }, [this] { return libraries; }};
};

struct Pair {
  /// The replica gets it through a file and under other limits, so in another encoding.
  void put(int db, EntryPtr entry) {
    constexpr ContainerLimits kOther{{3, 8}, {3, 8}, {3, 8}, 3, 3};
    replica.keyspace.db(db).put(
        restore_value(dump_value(*entry, false), entry->key(), entry->deadline(), kOther).take());
    primary.keyspace.db(db).put(std::move(entry));
  }

  template <class T>
  void make_on_both(std::string_view key, FunctionRef<void(T&)> fill) {
    for (Side* side : {&primary, &replica}) fill(**side->keyspace.db(0).find_or_create<T>(key));
  }

  template <class T>
  T& on_replica(std::string_view key) {
    return **replica.keyspace.db(0).edit<T>(key);
  }

  /// `between` runs after each probe.
  Lines audit(
      Detail detail, const std::function<void()>& between = [] {}) {
    Lines lines;
    probes = 0;
    for (Survey survey{detail}; !survey.done(); ++probes) {
      const std::string sent = survey.next(primary.copy).encode();
      bytes += sent.size();
      const Findings findings = examine(replica.copy, Probe::decode(sent).take());
      lines.insert(findings.lines.begin(), findings.lines.end());
      between();
    }
    return lines;
  }

  Side primary;
  Side replica;
  size_t probes = 0;
  size_t bytes = 0;
};

/// Half of the keys share a slot that no probe can take whole.
std::string some_key(int number) {
  return fmt::format("{}{}", number % 2 == 0 ? "{one slot}" : "key", number);
}

void fill_randomly(Pair& pair, Random& random) {
  for (int key = 0; key < 3000; ++key) {
    pair.put(key % 3 == 0 ? 5 : 0, random_entry(random, some_key(key), key % 200 < 2 ? 6000 : 6));
  }
}

}  // namespace

TEST_CASE("equal copies agree, whatever their encodings and however they change meanwhile") {
  Random random{1};
  Pair pair;
  fill_randomly(pair, random);
  const auto write = [&] {
    const std::string key = some_key(static_cast<int>(random.below(3000)));
    pair.put(0, random_entry(random, key, 6));
  };
  for (const Detail detail : {Detail::Sums, Detail::Names}) {
    CHECK(pair.audit(detail, write) == kNothing);
    CHECK(pair.probes > kUsualDatabaseCount + 10);
  }
  CHECK(digest_keys(pair.primary.keyspace) == digest_keys(pair.replica.keyspace));
}

TEST_CASE("an edit of any value on the replica is found, and named") {
  Random random{2};
  Pair pair;
  fill_randomly(pair, random);
  Lines expected;
  Database& db = pair.replica.keyspace.db(0);
  for (int number = 1; number < 3000; number += number < 200 ? 1 : 99) {
    const std::string key = some_key(number);
    if (db.peek(key) == nullptr) continue;
    const std::string before = describe(*db.peek(key), ConsumerTimes::LeftOut);
    edit_randomly(random, db, key);
    if (describe(*db.peek(key), ConsumerTimes::LeftOut) == before) continue;
    expected.insert(fmt::format("database 0, key \"{}\" differs", key));
  }
  REQUIRE(expected.size() > 100);
  CHECK(pair.audit(Detail::Names) == expected);
  CHECK_FALSE(pair.audit(Detail::Sums).empty());
}

TEST_CASE("one wrong element in the middle of a large value is found, a small part at a time") {
  constexpr int kSize = 20'000;
  const auto each = [](FunctionRef<void(const std::string&, uint64_t)> add) {
    for (uint64_t n = 1; n <= kSize; ++n) add(fmt::format("element{}", n), n);
  };
  Pair pair;
  pair.make_on_both<List>(
      "list", [&](List& list) { each([&](auto& text, auto) { list.push(End::Back, text, {}); }); });
  pair.make_on_both<Set>("set",
                         [&](Set& set) { each([&](auto& text, auto) { set.add(text, {}); }); });
  pair.make_on_both<Hash>("hash", [&](Hash& hash) {
    each([&](auto& text, auto) { hash.set({text, "value"}, {}); });
  });
  pair.make_on_both<SortedSet>(
      "sorted", [&](SortedSet& set) { each([&](auto& text, auto n) { set.set(text, n, {}); }); });
  pair.make_on_both<Stream>("pending", [&](Stream& stream) {
    ConsumerGroup& group = *stream.add_group("group");
    each([&](auto& text, auto n) {
      stream.append({n, 0}, std::array<std::string_view, 2>{"field", text});
      group.deliver({n, 0}, {group.add_consumer(text, 0), 0});
    });
  });
  pair.put(0, Entry::make("string", std::string(20 << 20, 'x')));
  CHECK(pair.audit(Detail::Sums) == kNothing);
  CHECK(pair.probes > 7 * kSize / kProbeBudget);

  pair.on_replica<List>("list").set(9000, "other", {});
  pair.on_replica<Set>("set").erase("element9000");
  pair.on_replica<Set>("set").add("other", {});
  pair.on_replica<Hash>("hash").set_deadline("element9000", 5);
  pair.on_replica<SortedSet>("sorted").set("element9000", 9000.5, {});
  ConsumerGroup& group = *pair.on_replica<Stream>("pending").group("group");
  group.deliver({9000, 0}, {group.consumer("element1"), 0});
  pair.on_replica<LongString>("string").bytes()[9 << 20] = 'y';
  Lines expected;
  for (const char* key : {"list", "set", "hash", "sorted", "pending", "string"}) {
    expected.insert(fmt::format("database 0, key \"{}\" differs", key));
  }
  CHECK(pair.audit(Detail::Sums) == expected);
}

TEST_CASE("keys that only one side has are found, expired or not, and so are libraries") {
  Pair pair;
  pair.primary.keyspace.db(0).set("lost", "value");
  pair.replica.keyspace.db(9).set("ghost", "value", /*deadline=*/1);
  pair.replica.libraries = {"source"};
  CHECK(pair.audit(Detail::Names) == Lines{"database 0, key \"lost\" is missing from the replica",
                                           "database 9, key \"ghost\" is only on the replica",
                                           "the function libraries differ"});
  CHECK(pair.audit(Detail::Sums) ==
        Lines{"database 0, slots 0-16383: the replica's count of keys is 0, not 1",
              "database 9, slots 0-16383: the replica's count of keys is 1, not 0",
              "the function libraries differ"});
}

TEST_CASE("sums cost the link next to nothing") {
  Pair pair;
  for (int key = 0; key < 20'000; ++key) pair.put(0, Entry::make(std::to_string(key), "value"));
  CHECK(pair.audit(Detail::Sums) == kNothing);
  CHECK(pair.bytes < 4000);
  pair.replica.keyspace.db(0).set("7", "value", /*deadline=*/1);
  CHECK(pair.audit(Detail::Sums).size() == 1);
}

TEST_CASE("a list that grows faster than it is read does not hold up the survey") {
  Pair pair;
  const auto grow = [&] {
    pair.make_on_both<List>("list", [](List& list) {
      for (uint64_t n = 0; n < 2 * kProbeBudget; ++n) list.push(End::Back, "x", {});
    });
  };
  grow();
  CHECK(pair.audit(Detail::Sums, grow) == kNothing);
}

TEST_CASE("a HyperLogLog is the same sparse or dense") {
  Pair pair;
  LongString sparse{hll::empty()};
  hll::add(sparse, "element", 3000);
  LongString dense{sparse.view()};
  hll::make_dense(dense);
  pair.primary.keyspace.db(0).set("counter", sparse.view());
  pair.replica.keyspace.db(0).set("counter", dense.view());
  CHECK(pair.audit(Detail::Names) == kNothing);
  hll::add(pair.on_replica<LongString>("counter"), "another", 3000);
  CHECK(pair.audit(Detail::Names) == Lines{"database 0, key \"counter\" differs"});
}

TEST_CASE("the digest of a key never changes, since other releases compare theirs with it") {
  CHECK(digest_of(*Entry::make("key", "value", 1000)).sum() == 0x5879c6ce61de3079);
}

TEST_CASE("a pass covers the databases in use, and finds keys in any other") {
  Pair pair;
  CHECK(pair.audit(Detail::Sums) == kNothing);
  CHECK(pair.probes == kUsualDatabaseCount);
  pair.replica.keyspace.db(200).set("k", "v");
  CHECK(pair.audit(Detail::Sums) == Lines{"database 200 has keys only on the replica"});
  pair.primary.keyspace.db(200).set("k", "w");
  CHECK(pair.audit(Detail::Names) == Lines{"database 200, key \"k\" differs"});
}

TEST_CASE("a probe that is cut short or out of range is refused") {
  const std::string whole = Probe{.keys = {{"key", 1, {Part{.members = {"member"}}}}}}.encode();
  CHECK(Probe::decode(whole).ok());
  for (size_t size = 0; size < whole.size(); ++size) {
    CHECK_FALSE(Probe::decode(whole.substr(0, size)).ok());
  }
  CHECK_FALSE(Probe::decode(Probe{.db = kDatabaseCount}.encode()).ok());
  CHECK_FALSE(Probe::decode(Probe{.end_slot = kSlotCount + 1}.encode()).ok());
}

}  // namespace picket::node::audit
