#pragma once

#include "node/store/traits.hpp"

namespace picket::node::rdb {

/// Writes one value by its type's row, in steps short enough for the keyspace thread. The value
/// must not change between them.
class ValueWriter {
 public:
  /// `active_times` chooses the newer form for a stream, which Redis 7.0 does not load.
  ValueWriter(const Entry& entry, bool active_times)
      : entry_(entry), row_(traits_of(entry.type())), saving_{.active_times = active_times} {}

  [[nodiscard]] Tag tag() const { return row_.tag(entry_, saving_); }
  /// Returns whether the value is complete; then it must not be called again.
  bool step(Output& out) { return row_.save(entry_, saving_, out); }
  void finish(Output& out) {
    while (!step(out)) {
    }
  }

 private:
  const Entry& entry_;
  const TypeTraits& row_;
  Saving saving_;
};

}  // namespace picket::node::rdb
