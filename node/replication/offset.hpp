#pragma once

#include <cstdint>

namespace picket::node::repl {

/// A place in a shard's stream of effects: the number of bytes before it.
using Offset = uint64_t;

}  // namespace picket::node::repl
