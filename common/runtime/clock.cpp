#include "common/runtime/clock.hpp"

#include <ctime>

namespace picket::runtime {
namespace {

Duration read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return std::chrono::seconds{time.tv_sec} + Duration{time.tv_nsec};
}

}  // namespace

Instant now() { return Instant{read_clock(CLOCK_BOOTTIME)}; }

Duration unix_time() { return read_clock(CLOCK_REALTIME); }

}  // namespace picket::runtime
