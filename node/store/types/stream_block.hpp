#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/function_ref.hpp"
#include "common/base/text.hpp"
#include "node/store/types/stream_id.hpp"

namespace picket::node {

/// Takes an entry's id and its fields and values in turn, and returns whether to go on.
using VisitStreamEntry = FunctionRef<bool(StreamId id, Args fields)>;

/// A run of a stream's entries in one allocation. Every number is a varint, and every text has its
/// length before it:
///
///     block: text(the first entry's field names, each a text) | entry...
///     entry: milliseconds after the first entry's | sequence | text(body)
///     body:  1 | value...   if it has the first entry's field names, as most do
///            0 | (field | value)...
class StreamBlock {
 public:
  StreamBlock(StreamId id, Args fields);

  [[nodiscard]] size_t size() const { return size_; }
  /// These two include entries that have since been erased.
  [[nodiscard]] size_t appended() const { return appended_; }
  [[nodiscard]] StreamId last_appended() const { return last_; }
  [[nodiscard]] size_t bytes() const { return bytes_.size(); }

  void append(StreamId id, Args fields);
  /// Gives up the room for more entries.
  void seal() { bytes_.shrink_to_fit(); }

  /// Visit the entries from `first` to `last`. They return false if `visit` did.
  [[nodiscard]] bool ascend(StreamId first, StreamId last, VisitStreamEntry visit) const;
  [[nodiscard]] bool descend(StreamId first, StreamId last, VisitStreamEntry visit) const;
  /// The block must not be empty.
  [[nodiscard]] StreamId first_id() const;

  bool erase(StreamId id);
  /// Erases the oldest entries while they are below `bound`, but no more than `limit`.
  size_t erase_oldest(size_t limit, StreamId bound);

 private:
  struct Packed {
    StreamId id;
    std::string_view body;
  };

  [[nodiscard]] std::string_view entries() const;
  Packed take_entry(std::string_view& rest) const;
  void unpack(std::string_view body, std::vector<std::string_view>& fields) const;
  [[nodiscard]] bool has_common_names(Args fields) const;

  std::string bytes_;
  uint64_t base_millis_;
  StreamId last_;
  size_t size_ = 0;
  size_t appended_ = 0;
};

}  // namespace picket::node
