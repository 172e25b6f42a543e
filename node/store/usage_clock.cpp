#include "node/store/usage_clock.hpp"

#include <algorithm>

namespace picket::node {

void UsageClock::set_time(UnixMillis now) {
  tick_ = static_cast<uint32_t>(Millis{now} / kTick) & kMask;
  minute_ = static_cast<uint16_t>(Millis{now} / 1min);
}

uint32_t UsageClock::with_idle_time(Millis idle) const {
  return (tick_ - static_cast<uint32_t>(std::min<int64_t>(idle / kTick, kMask))) & kMask;
}

uint8_t UsageClock::frequency(uint32_t usage) const {
  const auto idle_minutes = static_cast<uint16_t>(minute_ - (usage >> 8));
  const int64_t decay = mode_.decay_minutes > 0 ? idle_minutes / mode_.decay_minutes : 0;
  return static_cast<uint8_t>(std::max<int64_t>(0, (usage & 0xff) - decay));
}

uint32_t UsageClock::counted(uint32_t usage, Random& random) const {
  const uint8_t count = frequency(usage);
  const int64_t odds = std::max(0, count - kInitialFrequency) * mode_.log_factor + 1;
  return with_frequency(count < UINT8_MAX && random.below(odds) == 0 ? count + 1 : count);
}

}  // namespace picket::node
