#pragma once

#include <cstdint>
#include <string_view>

namespace picket {

/// xxHash under a seed drawn at start-up, so that no client can choose keys that collide. Never
/// store or send the result.
uint64_t hash_bytes(std::string_view bytes);

}  // namespace picket
