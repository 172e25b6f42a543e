#pragma once

#include "node/engine/registry.hpp"

namespace picket::node {

/// DUMP, RESTORE and PICKET PIECE, which carry single keys between servers.
void add_transfer_commands(Registry& registry);

/// PICKET PIECE key kind ...: a part of a large value that is being moved here.
Status apply_piece(Context& ctx, Args args);

}  // namespace picket::node
