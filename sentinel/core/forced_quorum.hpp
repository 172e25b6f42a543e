#pragma once

#include <vector>

#include "common/topology/messages.hpp"

namespace picket::sentinel {

/// The state from which one surviving sentinel goes on as the only voter. `recalled` are documents
/// that nodes and proxies hold, which may be later than its own.
topology::SentinelState force_new_quorum(topology::SentinelState state,
                                         const std::vector<topology::TopologyPtr>& recalled);

}  // namespace picket::sentinel
