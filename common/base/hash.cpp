#include "common/base/hash.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "common/base/process_wide.hpp"
#include "common/base/random.hpp"

namespace picket {
namespace {

uint64_t hash_seed = Random::from_entropy().next();

}  // namespace

uint64_t hash_bytes(std::string_view bytes) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), hash_seed);
}

uint64_t xxh3(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

std::pair<uint64_t, uint64_t> xxh3_128(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.low64, hash.high64};
}

void set_hash_seed(uint64_t seed) { hash_seed = seed; }

}  // namespace picket
