#include <map>
#include <set>

#include <boost/crc.hpp>

#include "node/store/keyspace.hpp"
#include "node/store/types/hash.hpp"
#include "tests/support/catch.hpp"

namespace picket::node {
namespace {

struct Name {
  [[nodiscard]] std::string_view key() const { return text; }
  std::string text;
};

/// A table beside the standard map that it must agree with.
struct Names {
  void add(uint64_t number) {
    const std::string text = std::to_string(number);
    if (const auto [at, added] = model.try_emplace(text, Name{text}); added)
      table.insert(&at->second);
  }
  void remove(uint64_t number) {
    const auto found = model.find(std::to_string(number));
    if (found == model.end()) return;
    table.erase(&found->second);
    model.erase(found);
  }

  std::map<std::string, Name> model;
  Table<Name> table;
};

}  // namespace

TEST_CASE("a key of any length has the slot of its CRC16") {
  CHECK(slot_of("123456789") == 0x31c3);
  Random random{1};
  for (std::string key; key.size() < 300; key += static_cast<char>(random.next())) {
    std::ranges::replace(key, '{', '(');
    boost::crc_xmodem_t crc;
    crc.process_bytes(key.data(), key.size());
    REQUIRE(slot_of(key) == crc.checksum() % kSlotCount);
  }
}

TEST_CASE("a table agrees with a map while it grows and shrinks") {
  Random random{1};
  Names names;
  for (const double share_of_adds : {0.9, 0.02, 0.7, 0.0}) {
    for (int step = 0; step < 30'000; ++step) {
      const uint64_t number = random.below(8'000);
      random.fraction() < share_of_adds ? names.add(number) : names.remove(number);
      const std::string probe = std::to_string(random.below(8'000));
      if ((names.table.find(probe) != nullptr) != names.model.contains(probe)) FAIL(probe);
    }
    size_t visited = 0;
    names.table.for_each([&](Name*) { ++visited; });
    CHECK(visited == names.model.size());
    CHECK(names.table.bucket_bytes() <= 64 * (names.model.size() + 1));
  }
}

TEST_CASE("a scan misses no item that stays, however the table resizes under it") {
  const bool growing = GENERATE(true, false);
  constexpr uint64_t kStaying = 500;
  constexpr uint64_t kPassing = 20'000;
  Names names;
  for (uint64_t i = 0; i < kStaying + (growing ? 0 : kPassing); ++i) names.add(i);

  std::set<std::string> seen;
  uint64_t next = kStaying;
  TableCursor cursor = 0;
  do {
    cursor = names.table.scan(cursor, [&](Name* name) { seen.insert(name->text); });
    for (int i = 0; i < 50 && next < kStaying + kPassing; ++i, ++next) {
      growing ? names.add(next) : names.remove(next);
    }
  } while (cursor != 0);

  CHECK(next == kStaying + kPassing);
  for (uint64_t i = 0; i < kStaying; ++i) REQUIRE(seen.contains(std::to_string(i)));
}

TEST_CASE("random keys are even, also when one hash tag holds most of them") {
  Keyspace keyspace{nullptr, Random{2}};
  for (int i = 0; i < 100; ++i)
    keyspace.db(0).set(fmt::format("{}{}", i < 90 ? "{tag}" : "", i), "");
  std::map<std::string_view, int> picks;
  for (int i = 0; i < 20'000; ++i) ++picks[keyspace.db(0).all().pick(keyspace.random)->key()];
  CHECK(picks.size() == 100);
  for (const auto& [key, count] : picks) CHECK((count > 100 && count < 300));
}

TEST_CASE("keys and values of every layout read back") {
  const std::string key(GENERATE(0, 254, 255, 70'000), 'k');
  const std::string value(GENERATE(0, Entry::kMaxInlineString, Entry::kMaxInlineString + 1), 'v');
  Keyspace keyspace;
  Database& db = keyspace.db(3);
  db.set(key, value);
  for (const UnixMillis deadline : {UnixMillis{5}, UnixMillis{6}, kNever}) {
    db.set_deadline(key, deadline);
    const Entry* entry = db.find(key);
    REQUIRE(entry != nullptr);
    CHECK((entry->key() == key && entry->string() == value && entry->deadline() == deadline));
    CHECK(db.all().expiring().size() == (deadline == kNever ? 0 : 1));
  }
}

TEST_CASE("a container stays whole when its entry is made anew") {
  const std::string key(GENERATE(0, 1, 8, 254, 255), 'k');
  const size_t fields = GENERATE(3, 1000);
  Keyspace keyspace;
  Database& db = keyspace.db(0);
  Hash* hash = db.find_or_create<Hash>(key).take();
  for (size_t i = 0; i < fields; ++i) hash->set({std::to_string(i), "v"}, {});

  db.set_deadline(key, 5);
  db.put(db.find(key)->copy_to("copy"));
  db.put(db.take(key)->move_to("moved", kNever));
  for (const std::string_view name : {"copy", "moved"}) {
    const Hash* found = db.find<Hash>(name).take();
    CHECK(reinterpret_cast<uintptr_t>(found) % alignof(Hash) == 0);
    CHECK(found->size() == fields);
    CHECK(found->find("2")->value == "v");
  }
}

TEST_CASE("only a primary removes an expired key") {
  Keyspace keyspace;
  Database& db = keyspace.db(0);
  db.set("k", "v", 10);
  keyspace.set_time(11);

  keyspace.expiry = Expiry::Hide;
  CHECK(db.find("k") == nullptr);
  keyspace.expiry = Expiry::Ignore;
  CHECK(db.find("k") != nullptr);
  keyspace.expiry = Expiry::Remove;
  CHECK(db.find("k") == nullptr);
  CHECK(db.all().size() == 0);
}

TEST_CASE("slots are Redis Cluster's") {
  CHECK(slot_of("123456789") == 0x31c3);
  CHECK(slot_of("foo") == 12182);
  CHECK(slot_of("{foo}.bar{baz}") == 12182);
  CHECK(slot_of("{}foo") != slot_of("foo"));
  CHECK(slot_of("a{{foo}}") == slot_of("{foo"));
}

}  // namespace picket::node
