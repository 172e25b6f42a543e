#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "node/store/database.hpp"
#include "node/store/hooks.hpp"
#include "node/store/recent_expiries.hpp"
#include "node/store/usage_clock.hpp"

namespace picket::node {

class Undo;

/// What a look-up does with a key whose deadline has passed.
enum class Expiry : uint8_t {
  Remove,  ///< A primary deletes it.
  Hide,    ///< A replica shows its clients no such key, and waits for the primary's DEL.
  Ignore,  ///< Replayed commands see it, since a later record may yet PERSIST it.
};

struct KeyspaceStats {
  uint64_t hits = 0;
  uint64_t misses = 0;
  uint64_t expired_keys = 0;
  uint64_t expired_fields = 0;
  uint64_t evicted_keys = 0;
};

/// All of a node's data, and the circumstances of the command that is running. One thread owns it.
class Keyspace {
 public:
  /// A dependency on every change so far.
  static constexpr uint64_t kEverything = UINT64_MAX;

  /// Without an observer, nothing is reported and everything is freed at once.
  explicit Keyspace(KeyspaceObserver* observer = nullptr, Random seeded = Random{0});
  Keyspace(const Keyspace&) = delete;

  Database& db(int index) { return databases_[index]; }
  /// No database from this one up has ever had a key here, so a walk may stop there.
  [[nodiscard]] int databases_in_use() const { return databases_in_use_; }
  /// How many a client may choose from. One that has keys is always among them.
  [[nodiscard]] int database_count() const {
    return std::max(offered_databases, databases_in_use_);
  }
  void swap_databases(int first, int second);
  /// Exchanges all data with `other`, such as a snapshot that was loaded on the side. No snapshot
  /// may be running.
  void swap_contents(Keyspace& other);

  /// The time stands still during a command, a transaction or a script.
  [[nodiscard]] UnixMillis now() const { return now_; }
  void set_time(UnixMillis now);

  /// Marks every entry unsaved and calls `hook` until end_snapshot().
  void begin_snapshot(SnapshotHook& hook);
  void end_snapshot() { snapshot_ = nullptr; }
  [[nodiscard]] bool snapshot_running() const { return snapshot_ != nullptr; }
  [[nodiscard]] Stamp stamp() const { return stamp_; }

  /// Changes from now on are marked with `mark`: a stream offset inside the unit that makes them.
  void set_write_mark(uint64_t mark) { write_mark_ = mark; }
  /// The highest mark on anything looked at since the last call; 0 if nothing was looked at.
  uint64_t take_dependency() { return std::exchange(dependency_, 0); }
  [[nodiscard]] uint64_t dependency() const { return dependency_; }
  void depend_on(uint64_t mark) { dependency_ = std::max(dependency_, mark); }

  /// Spares the running command from hashing its keys again.
  void set_known_keys(KnownKeys keys) { known_keys_ = keys; }
  /// Drops the containers that the finished command created but left empty.
  void end_command() {
    if (!created_.empty() || undo_ != nullptr) [[unlikely]]
      settle_command();
  }
  /// Tells the observer of the containers created so far that have elements.
  void announce_created();
  [[nodiscard]] bool has_unannounced() const { return !created_.empty(); }

  /// Such a key neither expires by itself nor is evicted.
  [[nodiscard]] bool is_locked(int db, std::string_view key) const {
    return finds_lock && finds_lock(db, key);
  }
  /// Set while there are any locks.
  std::function<bool(int db, std::string_view key)> finds_lock;
  /// If set, it hears of each key that a command looks for.
  const FunctionRef<void(int db, std::string_view key)>* on_look = nullptr;
  /// Kept only where there can be transactions across shards.
  std::optional<RecentExpiries> recent_expiries;

  int offered_databases = kUsualDatabaseCount;
  Expiry expiry = Expiry::Remove;
  /// False for a client with CLIENT NO-TOUCH.
  bool touches = true;
  /// Hits and misses are counted for reading commands only.
  bool counts_hits = true;
  UsageClock usage;
  KeyspaceStats stats;
  Random random;

 private:
  friend class Database;
  friend class Undo;

  void note_in_use(int index) { databases_in_use_ = std::max(databases_in_use_, index + 1); }
  void settle_command();
  void note_expiry(const Key& key, UnixMillis deadline) {
    if (recent_expiries) recent_expiries->add(key.hash, deadline);
  }
  /// Call before an entry changes in place.
  void save_for_snapshot(const Dataset& from, const Entry& entry) {
    if (snapshot_ == nullptr || entry.stamp() == stamp_) [[likely]]
      return;
    snapshot_->save_now(from, entry);
    entry.set_stamp(stamp_);
  }
  /// These two take what has left the keyspace for good.
  void dispose(const Dataset& from, EntryPtr entry);
  void retire(std::shared_ptr<const Dataset> flushed, bool in_background);
  void discard(Garbage garbage);

  KeyspaceObserver* observer_;
  SnapshotHook* snapshot_ = nullptr;
  Undo* undo_ = nullptr;
  std::vector<Database> databases_;
  int databases_in_use_ = 1;
  std::vector<std::pair<int, std::string>> created_;
  KnownKeys known_keys_;
  UnixMillis now_ = 0;
  uint64_t write_mark_ = 0;
  uint64_t dependency_ = 0;
  Stamp stamp_ = 0;
};

}  // namespace picket::node
