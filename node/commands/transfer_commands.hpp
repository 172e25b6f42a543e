#pragma once

#include "node/engine/registry.hpp"

namespace picket::node {

/// DUMP and RESTORE, which carry single keys between servers.
void add_transfer_commands(Registry& registry);

}  // namespace picket::node
