#pragma once

#include <string_view>

#include "common/base/buffer.hpp"
#include "common/base/function_ref.hpp"
#include "node/replication/offset.hpp"

namespace picket::node::repl {

/// The newest bytes of the stream, in a ring. Keyspace thread only.
/// Invariant: it holds [start(), end()), which is at most capacity() bytes.
class Backlog {
 public:
  using OnEvict = FunctionRef<void(Offset at, std::string_view bytes)>;

  /// Bytes that no longer fit go to `on_evict`, oldest first.
  void append(std::string_view bytes, OnEvict on_evict);
  void resize(size_t capacity, OnEvict on_evict);
  /// Forgets everything and goes on from `end`.
  void reset(Offset end) { start_ = end_ = end; }

  /// Up to `limit` bytes at `from`, which is in [start(), end()]; fewer where the ring wraps.
  [[nodiscard]] std::string_view read(Offset from, size_t limit) const;

  [[nodiscard]] Offset start() const { return start_; }
  [[nodiscard]] Offset end() const { return end_; }
  [[nodiscard]] size_t capacity() const { return ring_.size(); }

 private:
  Buffer ring_;  ///< The byte at an offset is at that offset modulo the capacity.
  Offset start_ = 0;
  Offset end_ = 0;
};

}  // namespace picket::node::repl
