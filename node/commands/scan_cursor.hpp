#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "node/store/dataset.hpp"

namespace picket::node {

/// Turns a place in a scan into the number that a client holds, and back. Any thread.
///
/// A position within a table is a hash under this process's secret seed, so it means nothing after
/// a failover, a restart or a move. The number therefore names the process with a tag, and a
/// position with another's tag is never used. To leave room for the tag within the 53 bits of a
/// JavaScript or Lua number, a page ends only at a multiple of a grain.
///
/// | Bits     | 52-48  | 47-32 | 31-0                          |
/// |----------|--------|-------|-------------------------------|
/// | keys     | misses | slot  | 14 of position, and 18 of tag |
/// | elements | misses | tag   | 22 of position, and 10 of tag |
///
/// A proxy reads the slot of a cursor over keys, and passes the low 32 bits through.
class ScanCursor {
 public:
  enum class Over : uint8_t { Keys, Elements };

  explicit ScanCursor(Over over = Over::Elements);

  /// Whether the number holds a position that another process made.
  [[nodiscard]] bool is_foreign(uint64_t number) const;
  /// Where to go on. For a foreign number, that is the start of its table.
  [[nodiscard]] Cursor read(uint64_t number) const;
  /// `place` must be a multiple of the grain.
  [[nodiscard]] uint64_t write(Cursor place) const;
  /// A foreign number with one more miss, or nothing if it has missed too often.
  ///
  /// A client that spreads its reads over several nodes would never finish if each of them began
  /// again. So they hand the number back, until it is plain that its maker has gone.
  [[nodiscard]] static std::optional<uint64_t> after_miss(uint64_t number);

  /// Where a key or an element comes in this process's order.
  [[nodiscard]] Cursor place_of(std::string_view name) const;
  /// The first place from `place` on at which a page may end.
  [[nodiscard]] Cursor round_up(Cursor place) const { return (place + grain_ - 1) & -grain_; }

 private:
  Over over_;
  uint64_t grain_;
  uint64_t place_bits_;
  uint64_t tag_bits_;
  uint64_t tag_;
};

}  // namespace picket::node
