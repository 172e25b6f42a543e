#pragma once

#include <cstdint>
#include <string_view>

namespace picket::node {

/// MurmurHash64A, which the formats of HyperLogLogs and Bloom filters prescribe. Unlike
/// hash_bytes(), it is the same in every process, so what it decides can be stored and replicated.
uint64_t murmur_hash(std::string_view bytes, uint64_t seed);

/// MurmurHash2, which the formats of count-min sketches and Top-K lists prescribe.
uint32_t short_murmur_hash(std::string_view bytes, uint32_t seed);

}  // namespace picket::node
