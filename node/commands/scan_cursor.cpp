#include "node/commands/scan_cursor.hpp"

#include "common/base/hash.hpp"

namespace picket::node {
namespace {

constexpr int kMissShift = 48;
constexpr uint64_t kMostMisses = 31;
constexpr uint64_t kBelowMisses = (uint64_t{1} << kMissShift) - 1;
constexpr uint64_t kPositionBits = UINT32_MAX;

}  // namespace

ScanCursor::ScanCursor(Over over)
    : over_(over),
      grain_(over == Over::Keys ? 1 << 18 : 1 << 10),
      place_bits_((over == Over::Keys ? cursor_at(kSlotCount) - 1 : kPositionBits) & -grain_),
      tag_bits_(over == Over::Keys ? grain_ - 1 : kBelowMisses & ~place_bits_),
      // Never all ones, which tells a proxy that the next slot lives elsewhere.
      tag_(hash_bytes("cursor") % tag_bits_ & tag_bits_) {}

bool ScanCursor::is_foreign(uint64_t number) const {
  return (number & place_bits_ & kPositionBits) != 0 && (number & tag_bits_) != tag_;
}

Cursor ScanCursor::read(uint64_t number) const {
  return number & place_bits_ & (is_foreign(number) ? ~kPositionBits : UINT64_MAX);
}

uint64_t ScanCursor::write(Cursor place) const {
  return (place & kPositionBits) == 0 ? place : place | tag_;
}

std::optional<uint64_t> ScanCursor::after_miss(uint64_t number) {
  if (number >> kMissShift >= kMostMisses) return std::nullopt;
  return number + (uint64_t{1} << kMissShift);
}

Cursor ScanCursor::place_of(std::string_view name) const {
  return cursor_at(over_ == Over::Keys ? slot_of(name) : 0,
                   static_cast<TableCursor>(hash_bytes(name) >> 32));
}

}  // namespace picket::node
