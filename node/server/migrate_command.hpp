#pragma once

#include "node/engine/registry.hpp"

namespace picket::node {

/// MIGRATE, which blocks the whole node on a connection of its own.
void add_migrate_command(Registry& registry);

}  // namespace picket::node
