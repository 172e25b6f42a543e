#pragma once

#include <cstdint>

#include "common/base/random.hpp"
#include "common/base/time.hpp"

namespace picket::node {

/// Gives meaning to an entry's 24 bits of usage: either the time of its last use (LRU), or 16 bits
/// of minutes and an 8-bit logarithmic counter that decays while the key lies unused (LFU).
class UsageClock {
 public:
  struct Mode {
    bool frequency = false;
    int64_t log_factor = 10;
    int64_t decay_minutes = 1;
    /// Only a change counts as a use (LRM).
    bool changes_only = false;
  };

  void set_mode(const Mode& mode) { mode_ = mode; }
  [[nodiscard]] bool counts_frequency() const { return mode_.frequency; }
  [[nodiscard]] bool counts_changes_only() const { return mode_.changes_only; }
  void set_time(UnixMillis now);

  [[nodiscard]] uint32_t fresh() const {
    return mode_.frequency ? with_frequency(kInitialFrequency) : tick_;
  }
  [[nodiscard]] uint32_t touched(uint32_t usage, Random& random) const {
    return mode_.frequency ? counted(usage, random) : tick_;
  }

  [[nodiscard]] Millis idle_time(uint32_t usage) const { return ((tick_ - usage) & kMask) * kTick; }
  [[nodiscard]] uint32_t with_idle_time(Millis idle) const;
  [[nodiscard]] uint8_t frequency(uint32_t usage) const;
  [[nodiscard]] uint32_t with_frequency(uint8_t frequency) const {
    return minute_ << 8 | frequency;
  }

 private:
  /// The LRU clock wraps after 48 days.
  static constexpr Millis kTick{250};
  static constexpr uint32_t kMask = (1 << 24) - 1;
  /// A new key starts above zero, so that it is not evicted before it can be used again.
  static constexpr uint8_t kInitialFrequency = 5;

  [[nodiscard]] uint32_t counted(uint32_t usage, Random& random) const;

  Mode mode_;
  uint32_t tick_ = 0;
  uint16_t minute_ = 0;
};

}  // namespace picket::node
