#include "common/runtime/scheduling.hpp"

#include <algorithm>
#include <cstdint>

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/memory.hpp"

namespace picket::runtime {
namespace {

/// The argument of sched_setattr(2), which Debian 12's C library does not declare.
struct SchedulingAttributes {
  uint32_t size = sizeof(SchedulingAttributes);
  uint32_t policy = SCHED_OTHER;
  uint64_t flags = 0;
  int32_t nice = 0;
  uint32_t priority = 0;
  uint64_t slice_nanos = 0;
  uint64_t deadline = 0;
  uint64_t period = 0;
};

}  // namespace

size_t usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

void give_way_to_loops() {
  const SchedulingAttributes attributes{.nice = std::min(::getpriority(PRIO_PROCESS, 0) + 5, 19),
                                        .slice_nanos = 100'000};
  // If a sandbox refuses this, pauses are a little longer.
  ::syscall(SYS_sched_setattr, 0, &attributes, 0);
  memory::pause_between_steps([] { ::sched_yield(); });
}

}  // namespace picket::runtime
