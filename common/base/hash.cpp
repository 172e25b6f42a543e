#include "common/base/hash.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "common/base/random.hpp"

namespace picket {
namespace {

const uint64_t kHashSeed = Random::from_entropy().next();

}  // namespace

uint64_t hash_bytes(std::string_view bytes) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), kHashSeed);
}

}  // namespace picket
