#pragma once

#include "common/base/result.hpp"
#include "common/settings/settings.hpp"

namespace picket::node {

/// Runs a data node until it is told to stop. An Error is the reason that it could not start.
Status run(Settings settings);

}  // namespace picket::node
