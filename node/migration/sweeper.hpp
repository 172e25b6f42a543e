#pragma once

#include "node/engine/engine.hpp"
#include "node/migration/batch.hpp"

namespace picket::node::migration {

/// Deletes the keys of slots that are no longer, or not yet, this shard's. Keyspace thread only.
class Sweeper {
 public:
  explicit Sweeper(Engine& engine) : engine_(engine) {}

  /// Starts again, with these in place of whatever it was clearing.
  void clear(Holdings leftovers);
  [[nodiscard]] bool is_done() const { return db_ == kDatabaseCount; }
  /// Deletes a few keys, as one unit. The engine must be idle, and allowed to remove keys.
  void step();

 private:
  void turn_to(int db);

  Engine& engine_;
  Holdings leftovers_;
  int db_ = kDatabaseCount;
  SlotMask slots_;
  size_t slot_ = 0;
  TableCursor position_ = 0;
};

}  // namespace picket::node::migration
