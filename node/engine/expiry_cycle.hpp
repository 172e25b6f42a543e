#pragma once

#include <array>

#include "node/engine/engine.hpp"

namespace picket::node {

/// Removes expired keys and hash fields that nobody looks at. A cycle samples each database, and
/// samples it again while over a quarter had expired. It runs in short slices.
class ExpiryCycle {
 public:
  static constexpr Duration kPeriod = 100ms;
  static constexpr Duration kSlice = 500us;

  explicit ExpiryCycle(Engine& engine) : engine_(engine) {}

  /// Returns true if the cycle is unfinished, and should go on once clients have had a turn.
  bool run_slice();
  /// Call at the end of each turn, so that requests that wait for shed_fields() try again.
  void end_turn();

 private:
  static constexpr size_t kSampleKeys = 20;
  static constexpr size_t kKeysAtOnce = 64;
  static constexpr size_t kFieldsAtOnce = 100;

  /// Returns whether the table is worth another sample.
  bool sample(Database& db, const Table<Entry>& table, TableCursor& cursor);
  /// Fills due_ from the next few buckets. Returns how many entries it looked at.
  size_t find_due(Database& db, const Table<Entry>& table, TableCursor& cursor);
  bool is_due(Database& db, const Entry& entry) const;

  Engine& engine_;
  int db_ = 0;
  uint64_t expired_fields_ = 0;
  std::array<TableCursor, kDatabaseCount> key_cursors_{};
  std::array<TableCursor, kDatabaseCount> field_cursors_{};
  std::vector<const Entry*> due_;
};

}  // namespace picket::node
