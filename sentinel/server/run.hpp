#pragma once

#include "common/base/result.hpp"
#include "common/settings/settings.hpp"

namespace picket::sentinel {

/// Runs a sentinel on the calling thread until SIGINT, SIGTERM or SHUTDOWN.
Status run(Settings settings);

}  // namespace picket::sentinel
