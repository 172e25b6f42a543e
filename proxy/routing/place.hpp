#pragma once

#include <cstdint>
#include <vector>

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
  constexpr explicit Footprint(Slot slot) : first_(slot), count_(Count::One) {}
  static constexpr Footprint several() {
    Footprint all;
    all.count_ = Count::Several;
    return all;
  }
  /// That of the keys and shard channels in `args`.
  static Footprint of(const catalog::Command& command, Args args);

  [[nodiscard]] bool empty() const { return count_ == Count::None; }
  [[nodiscard]] bool has_several() const { return count_ == Count::Several; }
  /// The first slot; or slot 0, whose owner is as good as any for a request without keys.
  [[nodiscard]] Slot slot() const { return first_; }

  [[nodiscard]] bool overlaps(Footprint other) const {
    if (empty() || other.empty()) return false;
    return first_ == other.first_ || has_several() || other.has_several();
  }
  void add(Footprint other) {
    if (empty()) {
      *this = other;
    } else if (other.has_several() || (!other.empty() && other.first_ != first_)) {
      count_ = Count::Several;
    }
  }

 private:
  enum class Count : uint8_t { None, One, Several };

  Slot first_ = 0;
  Count count_ = Count::None;
};

/// The slots of the keys in `args`, in rising order.
std::vector<Slot> slots_of(const catalog::Command& command, Args args);

/// The reply to a request that must be atomic over several slots, below FeatureLevel::Transactions.
Error cross_slot();

}  // namespace picket::proxy
