#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "node/store/database.hpp"
#include "node/store/journal.hpp"

namespace picket::node {

/// Tentative changes to a keyspace. They can be lifted out of it and shown again, any number of
/// times, and are then kept or dropped. Keyspace thread only.
///
/// The first change to a key sets its entry aside and goes to a copy, so every type is right
/// without knowing of this. A large value that keeps a Journal is changed in place instead.
///
/// Invariant: while the changes are lifted, the keyspace is as if they had never been made, and
/// nothing here points into it. Nobody else may change those keys meanwhile.
class Undo {
 public:
  explicit Undo(Keyspace& keyspace) : keyspace_(keyspace) {}
  Undo(const Undo&) = delete;

  /// Records every change from now on. Another Undo that records is set aside until the end of
  /// this one, which must then be dropped.
  void begin();
  /// After begin(): brings the earlier changes back, to one key or to all.
  void show(int db, std::string_view key);
  void show_all();
  /// These three end the recording.
  void lift();
  void keep();
  void drop();

  // For Database.

  /// Returns the entry that is to be changed in place of `entry`.
  Entry& before_edit(Database& db, const Key& key, Entry& entry, bool only_deadline);
  void on_added(Database& db, const Key& key);
  /// `entry` has left the keyspace. It is returned unless it is needed here.
  EntryPtr on_displaced(Database& db, const Key& key, EntryPtr entry);
  /// Before a flush or a swap.
  void before_replacing(Database& db);
  void end_command();

 private:
  /// So few records are found sooner without an index.
  static constexpr size_t kUnindexed = 8;

  struct Record {
    std::shared_ptr<Dataset> data;
    std::string key;
    /// Without a journal: the entry on the side that does not show; null for no key.
    EntryPtr other;
    std::unique_ptr<Journal> journal;
    UnixMillis other_deadline = kNever;
    size_t flips_repeated = 0;
    bool shown = true;
  };
  struct Replaced {
    Database* db;
    std::shared_ptr<Dataset> other;
  };

  [[nodiscard]] Record* find(const Dataset* data, std::string_view key);
  Record& add(Database& db, const Key& key);
  void show(Record& record);
  void flip(Record& record);
  /// Makes `entry`, which is not in the keyspace, what it was before the journal's changes.
  void close_journal(Record& record, EntryPtr entry);
  Entry& replace_with_copy(Record& record, const Key& key, Entry& entry);
  void exchange_datasets();
  void end();
  void clear();

  Keyspace& keyspace_;
  Undo* outer_ = nullptr;
  std::vector<Record> records_;
  std::unordered_multimap<uint64_t, size_t> by_hash_;
  std::vector<size_t> shown_;
  std::vector<Replaced> replaced_;
  Journal::Open open_journals_;
};

}  // namespace picket::node
