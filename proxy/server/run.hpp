#pragma once

#include "common/base/result.hpp"
#include "common/settings/settings.hpp"

namespace picket::proxy {

/// Serves until SIGINT or SIGTERM. An Error says why the proxy could not start.
Status run(Settings settings);

}  // namespace picket::proxy
