#pragma once

#include <cstdint>
#include <string_view>

namespace picket::node {

/// MurmurHash64A, which the formats of HyperLogLogs and Bloom filters prescribe. Unlike
/// hash_bytes(), it is the same in every process, so what it decides can be stored and replicated.
uint64_t murmur_hash(std::string_view bytes, uint64_t seed);

}  // namespace picket::node
