#pragma once

#include <chrono>
#include <cstdint>

namespace picket {

using namespace std::chrono_literals;

using Duration = std::chrono::nanoseconds;
using Millis = std::chrono::milliseconds;

/// Time since boot, suspensions included. It has no now(): logic is handed the time, and only
/// common/runtime/clock.hpp reads it.
struct BootClock {
  using duration = Duration;
};
using Instant = std::chrono::time_point<BootClock>;

/// Wall-clock milliseconds since 1970, the unit of every key deadline.
using UnixMillis = int64_t;

constexpr int64_t to_millis(Duration span) {
  return std::chrono::duration_cast<Millis>(span).count();
}

constexpr int64_t to_micros(Duration span) {
  return std::chrono::duration_cast<std::chrono::microseconds>(span).count();
}

}  // namespace picket
