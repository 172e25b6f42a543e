#include "node/persist/rdb/file_reader.hpp"
#include "node/persist/snapshot_walker.hpp"
#include "node/store/types/set.hpp"
#include "tests/support/catch.hpp"
#include "tests/unit/persist/values.hpp"

namespace picket::node {
namespace {

/// Each database and key, with a hash of its value's description.
using Contents = std::map<std::pair<int, std::string>, uint64_t>;

struct MemorySink final : SnapshotWalker::Sink {
  void write(Buffer piece) override {
    file += piece.view();
    largest_piece = std::max(largest_piece, piece.size());
  }
  void discard(Garbage /*garbage*/) override {}

  [[nodiscard]] Contents contents() const {
    const std::string whole = file + std::string(8, '\0');
    rdb::FileReader reader{whole, *rdb::version_of(whole), {}};
    Contents found;
    while (true) {
      const rdb::Item item = reader.next().take();
      if (item.kind == rdb::Item::Kind::End) return found;
      if (item.kind != rdb::Item::Kind::Key) continue;
      const std::pair name{item.db, std::string{item.entry->key()}};
      REQUIRE(found.emplace(name, hash_bytes(describe(*item.entry))).second);
    }
  }

  std::string file;
  size_t largest_piece = 0;
};

Contents contents_of(Keyspace& keyspace) {
  Contents found;
  for (int db = 0; db < kDatabaseCount; ++db) {
    Cursor cursor = 0;
    do {
      cursor = keyspace.db(db).all().scan(cursor, [&](const Entry& entry) {
        found[{db, std::string{entry.key()}}] = hash_bytes(describe(entry));
      });
    } while (cursor != 0);
  }
  return found;
}

/// Does to a keyspace whatever commands can.
struct Vandal {
  int any_db() { return static_cast<int>(random.below(3)); }
  std::string any_key() { return std::to_string(random.below(60)); }

  void put() {
    keyspace.db(any_db()).put(random_entry(random, any_key(), random.below(30) == 0 ? 3000 : 10));
  }

  void act() {
    Database& db = keyspace.db(any_db());
    const std::string key = any_key();
    const uint64_t choice = random.below(200);
    if (choice == 0) return db.flush(true);
    if (choice < 4) return keyspace.swap_databases(any_db(), any_db());
    if (choice < 20) return db.set(key, "plain");
    if (choice < 30 || db.peek(key) == nullptr) return put();
    if (choice < 60) return (void)db.erase(key);
    if (choice < 80) return db.set_deadline(key, choice % 2 == 0 ? kNever : 1500);
    if (choice < 100) return keyspace.db(any_db()).put(db.take(key)->move_to(any_key(), kNever));
    // A client waits its turn; a script cannot.
    if (choice < 160 && db.postpones_write(key)) return;
    edit_randomly(random, db, key);
    db.note_field_deadlines(key);
  }

  Keyspace& keyspace;
  Random random;
};

TEST_CASE("a snapshot taken under random writes of every type equals the state at its start") {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    CAPTURE(seed);
    Keyspace keyspace{nullptr, Random{seed}};
    keyspace.expiry = Expiry::Ignore;
    Vandal vandal{keyspace, Random{seed}};
    for (int round = 0; round < 3; ++round) {
      for (int i = 0; i < 120; ++i) vandal.put();
      const SnapshotWalker::Options options{.piece_bytes = 1000,
                                            .held_limit = seed % 3 == 0 ? 500U : 1 << 20};
      const Contents expected = contents_of(keyspace);
      MemorySink sink;
      SnapshotWalker walker{keyspace, {}, options, sink};
      // The middle one is cancelled, which must leave no trace in the next.
      const bool cancelled = round == 1;
      for (int steps = 0; (!cancelled || steps < 10) && !walker.step(); ++steps) {
        for (uint64_t left = vandal.random.below(5); left > 0; --left) vandal.act();
      }
      if (!cancelled) REQUIRE((sink.contents() == expected));
    }
  }
}

TEST_CASE("a large value is saved in small pieces while its writer waits") {
  Keyspace keyspace;
  Database& db = keyspace.db(0);
  Set* set = *db.find_or_create<Set>("large");
  for (int member = 0; member < 50000; ++member) set->add("member" + std::to_string(member), {});
  db.set("small", "before");
  const Contents expected = contents_of(keyspace);

  MemorySink sink;
  SnapshotWalker walker{keyspace, {}, {.piece_bytes = 1000}, sink};
  REQUIRE(db.postpones_write("large"));
  CHECK_FALSE(db.postpones_write("small"));
  int steps = 0;
  for (; !walker.take_unblocked(); ++steps) {
    REQUIRE_FALSE(walker.step());
    db.set("small", "after");
  }
  CHECK(steps > 20);
  CHECK_FALSE(db.postpones_write("large"));
  while (!walker.step()) db.erase("large");
  CHECK(sink.largest_piece < 20000);
  CHECK(sink.contents() == expected);
}

}  // namespace
}  // namespace picket::node
