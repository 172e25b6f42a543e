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

/// All that a file has of a key before its value. `selected` is the file's database so far.
inline void write_key(Output& out, int& selected, int db, const Entry& entry, Tag tag) {
  if (std::exchange(selected, db) != db) {
    out.tag(Tag::Database);
    out.length(db);
  }
  traits_of(entry.type()).save_aux(entry, out);
  if (entry.has_deadline()) {
    out.tag(Tag::DeadlineMillis);
    out.fixed(entry.deadline());
  }
  out.tag(tag);
  out.string(entry.key());
}

}  // namespace picket::node::rdb
