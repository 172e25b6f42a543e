#include "node/store/types/murmur.hpp"

#include <bit>
#include <cstring>

namespace picket::node {

uint64_t murmur_hash(std::string_view bytes, uint64_t seed) {
  static_assert(std::endian::native == std::endian::little);
  constexpr uint64_t kMultiplier = 0xc6a4a7935bd1e995;
  const auto fold = [](uint64_t word) { return word ^ (word >> 47); };

  uint64_t hash = seed ^ (bytes.size() * kMultiplier);
  for (; bytes.size() >= sizeof(uint64_t); bytes.remove_prefix(sizeof(uint64_t))) {
    uint64_t word = 0;
    std::memcpy(&word, bytes.data(), sizeof word);
    hash = (hash ^ (fold(word * kMultiplier) * kMultiplier)) * kMultiplier;
  }
  if (!bytes.empty()) {
    uint64_t tail = 0;
    std::memcpy(&tail, bytes.data(), bytes.size());
    hash = (hash ^ tail) * kMultiplier;
  }
  return fold(fold(hash) * kMultiplier);
}

uint32_t short_murmur_hash(std::string_view bytes, uint32_t seed) {
  constexpr uint32_t kMultiplier = 0x5bd1e995;
  const auto fold = [](uint32_t word, int shift) { return word ^ (word >> shift); };

  uint32_t hash = seed ^ static_cast<uint32_t>(bytes.size());
  while (!bytes.empty()) {
    uint32_t word = 0;
    const size_t taken = bytes.copy(reinterpret_cast<char*>(&word), sizeof word);
    hash = taken == sizeof word ? hash * kMultiplier ^ fold(word * kMultiplier, 24) * kMultiplier
                                : (hash ^ word) * kMultiplier;
    bytes.remove_prefix(taken);
  }
  return fold(fold(hash, 13) * kMultiplier, 15);
}

}  // namespace picket::node
