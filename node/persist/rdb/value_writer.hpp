#pragma once

#include <cstdint>
#include <optional>

#include "node/persist/rdb/output.hpp"
#include "node/persist/rdb/stream_writer.hpp"
#include "node/store/entry.hpp"

namespace picket::node::rdb {

/// Writes one value, in steps short enough for the keyspace thread. The value must not change
/// between them. It uses the plainest form of each type, which every peer loads and packs by its
/// own settings.
class ValueWriter {
 public:
  /// `active_times` chooses the newer form for a stream, which Redis 7.0 does not load.
  ValueWriter(const Entry& entry, bool active_times);

  [[nodiscard]] Tag tag() const { return tag_; }
  /// Returns whether the value is complete; then it must not be called again.
  bool step(Output& out);
  void finish(Output& out) {
    while (!step(out)) {
    }
  }

 private:
  bool step_list(Output& out, size_t stop);
  bool step_set(Output& out, size_t stop);
  bool step_hash(Output& out, size_t stop);
  bool step_sorted_set(Output& out, size_t stop);
  bool step_bloom(Output& out);
  /// Writes the next part of one long string.
  bool step_bytes(Output& out, std::string_view bytes);

  const Entry& entry_;
  Tag tag_;
  bool started_ = false;
  /// An index or a table's cursor.
  uint64_t cursor_ = 0;
  size_t bytes_done_ = 0;
  std::optional<StreamWriter> stream_;
};

/// The oldest version of the format that has `tag`, but no older than the shared one.
int version_for(Tag tag);

}  // namespace picket::node::rdb
