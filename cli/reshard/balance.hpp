#pragma once

#include <array>
#include <vector>

#include "common/topology/holdings.hpp"
#include "common/topology/requests.hpp"

/// Chooses what to move where. A shard only gives or only takes, so nothing moves needlessly.
namespace picket::cli {

/// What is to be spread evenly. As it is made, it counts slots.
struct Weights {
  std::vector<int64_t> slots = std::vector<int64_t>(kSlotCount, 1);
  std::array<int64_t, kDatabaseCount> databases{};
  /// A shard that is less than this share above its goal gives nothing.
  double tolerance = 0;
};

/// Moves slots until the shards weigh about the same. Databases stay, and count where they are.
std::vector<topology::Transfer> plan_rebalance(const std::vector<topology::Shard>& shards,
                                               const Weights& weights);

/// Gives all that `leaving` has to the others, the emptiest first. There must be another shard.
std::vector<topology::Transfer> plan_drain(const std::vector<topology::Shard>& shards,
                                           const topology::Shard& leaving);

}  // namespace picket::cli
