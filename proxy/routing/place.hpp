#pragma once

#include <cstdint>

#include "common/catalog/command.hpp"
#include "common/catalog/slot.hpp"

namespace picket::proxy {

/// An index into one thread's Routes. It names the same shard for as long as the process lives.
using ShardId = uint16_t;
inline constexpr ShardId kOwner = UINT16_MAX;

/// Where a request must run: at whichever shard owns `slot` of `database`, or at one given shard.
struct Place {
  uint8_t database = 0;
  Slot slot = 0;
  ShardId shard = kOwner;
};

/// The slots that a request touches: none, exactly one, or several.
class Footprint {
 public:
  constexpr Footprint() = default;
  constexpr explicit Footprint(Slot slot) : value_(slot) {}
  static constexpr Footprint several() { return Footprint{kSeveral}; }
  /// That of the keys and shard channels in `args`.
  static Footprint of(const catalog::Command& command, Args args);

  [[nodiscard]] bool empty() const { return value_ == kNone; }
  [[nodiscard]] bool has_several() const { return value_ == kSeveral; }
  /// The one slot; or slot 0, whose owner is as good as any for a request without keys.
  [[nodiscard]] Slot slot() const { return value_ < kSlotCount ? value_ : 0; }

  [[nodiscard]] bool overlaps(Footprint other) const {
    if (empty() || other.empty()) return false;
    return value_ == other.value_ || has_several() || other.has_several();
  }
  void add(Footprint other) {
    if (!other.empty()) value_ = empty() || value_ == other.value_ ? other.value_ : kSeveral;
  }

 private:
  static constexpr Slot kNone = kSlotCount;
  static constexpr Slot kSeveral = kSlotCount + 1;

  Slot value_ = kNone;
};

/// The reply to a request that must be atomic over several slots.
Error cross_slot();

}  // namespace picket::proxy
