#pragma once

#include "common/base/time.hpp"

namespace picket::runtime {

/// CLOCK_BOOTTIME, which goes on while the machine is suspended, as a lease needs.
Instant now();

/// Wall-clock time since 1970.
Duration unix_time();

inline UnixMillis unix_millis() { return to_millis(unix_time()); }

}  // namespace picket::runtime
