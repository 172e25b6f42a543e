#pragma once

#include <string>

#include "common/topology/overview.hpp"

namespace picket::cli {

/// Fails with what the cluster would lose if `process`, an id or an address, stopped now. It
/// objects only where waiting can help: never for a process that is down already, nor for one that
/// has no stand-in even when all is well. `password` is the cluster's secret.
Status check_stop(const topology::Overview& overview, const std::string& process,
                  const std::string& password);

}  // namespace picket::cli
