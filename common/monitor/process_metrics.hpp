#pragma once

#include "common/monitor/metrics.hpp"

namespace picket::monitor {

/// Adds what the operating system knows of this process, and its certificate's end. Any thread.
void measure_process(Metrics& metrics);

}  // namespace picket::monitor
