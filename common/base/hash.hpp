#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

namespace picket {

/// xxHash under a seed drawn at start-up, so that no client can choose keys that collide. Never
/// store or send the result.
uint64_t hash_bytes(std::string_view bytes);

/// XXH3 without a seed, where Redis shows or stores it. Of 128 bits, the low half comes first.
uint64_t xxh3(std::string_view bytes);
std::pair<uint64_t, uint64_t> xxh3_128(std::string_view bytes);

}  // namespace picket
