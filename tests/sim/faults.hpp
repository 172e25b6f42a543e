#pragma once

#include "tests/sim/cluster.hpp"

namespace picket::sim {

/// Puts a cluster through rounds of the faults that its seed switches on, and lets it settle after
/// each. Returns what went wrong, or nothing.
std::string run_faults(Cluster& cluster);

}  // namespace picket::sim
