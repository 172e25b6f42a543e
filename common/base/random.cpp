#include "common/base/random.hpp"

#include <random>

#include <fmt/core.h>

namespace picket {

Random Random::from_entropy() {
  std::random_device device;
  return Random{uint64_t{device()} << 32 | device()};
}

std::string Random::id() {
  const uint64_t first = next();
  const uint64_t second = next();
  return fmt::format("{:016x}{:016x}{:08x}", first, second, next() >> 32);
}

}  // namespace picket
