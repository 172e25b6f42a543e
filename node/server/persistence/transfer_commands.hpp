#pragma once

#include "node/commands/registry.hpp"

namespace picket::node {

/// DUMP, RESTORE and MIGRATE, which carry single keys between servers.
void add_transfer_commands(Registry& registry);

}  // namespace picket::node
