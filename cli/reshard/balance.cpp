#include "cli/reshard/balance.hpp"

#include <algorithm>

namespace picket::cli {

using namespace topology;

namespace {

struct Scale {
  const Shard* shard = nullptr;
  int64_t load = 0;
  int64_t goal = 0;
  Holdings gains;

  [[nodiscard]] int64_t excess() const { return load - goal; }
  void gain(Slot slot, int64_t weight) {
    gains = gains + Holdings{{{slot, slot}}};
    load += weight;
  }
};

/// The highest first, so that a shard gives from its end and its ranges stay whole.
std::vector<Slot> slots_of(const Shard& shard) {
  std::vector<Slot> slots;
  for (const auto [first, last] : shard.slots) {
    for (int slot = first; slot <= last; ++slot) slots.push_back(static_cast<Slot>(slot));
  }
  std::ranges::reverse(slots);
  return slots;
}

/// A scale for each shard but `leaving`, with goals that add up to the weight of them all.
std::vector<Scale> weigh_shards(const std::vector<Shard>& shards, const Weights& weights,
                                const Shard* leaving = nullptr) {
  std::vector<Scale> scales;
  int64_t total = 0;
  for (const Shard& shard : shards) {
    int64_t load = 0;
    for (const Slot slot : slots_of(shard)) load += weights.slots[slot];
    for (const uint32_t database : shard.databases) load += weights.databases[database];
    total += load;
    if (leaving == nullptr || shard.name != leaving->name) scales.push_back({&shard, load});
  }
  // What does not divide evenly stays with the heaviest.
  std::ranges::stable_sort(scales, std::greater{}, &Scale::load);
  const int64_t count = std::ssize(scales);
  for (int64_t i = 0; i < count; ++i) scales[i].goal = total / count + (i < total % count ? 1 : 0);
  return scales;
}

/// One shard is filled before the next, which keeps ranges whole.
Scale& next_taker(std::vector<Scale>& scales, Scale* last) {
  if (last != nullptr && last->excess() < 0) return *last;
  return *std::ranges::min_element(scales, {}, &Scale::excess);
}

std::vector<Transfer> transfers_of(const std::vector<Scale>& scales) {
  std::vector<Transfer> transfers;
  for (const Scale& scale : scales) {
    if (!scale.gains.empty()) transfers.push_back({scale.gains, scale.shard->name});
  }
  return transfers;
}

}  // namespace

std::vector<Transfer> plan_rebalance(const std::vector<Shard>& shards, const Weights& weights) {
  std::vector<Scale> scales = weigh_shards(shards, weights);
  Scale* taker = nullptr;
  for (Scale& giver : scales) {
    const double tolerated = weights.tolerance * static_cast<double>(giver.goal);
    if (!giver.gains.empty() || static_cast<double>(giver.excess()) <= tolerated) continue;
    for (const Slot slot : slots_of(*giver.shard)) {
      const int64_t weight = weights.slots[slot];
      taker = &next_taker(scales, taker);
      const bool helps = weight <= giver.excess() && weight < giver.load - taker->load;
      if (weight == 0 || !helps) continue;
      taker->gain(slot, weight);
      giver.load -= weight;
    }
  }
  return transfers_of(scales);
}

std::vector<Transfer> plan_drain(const std::vector<Shard>& shards, const Shard& leaving) {
  std::vector<Scale> scales = weigh_shards(shards, {}, &leaving);
  Scale* taker = nullptr;
  for (const Slot slot : slots_of(leaving)) (taker = &next_taker(scales, taker))->gain(slot, 1);
  for (const uint32_t database : leaving.databases) {
    std::ranges::min_element(scales, {}, [](const Scale& scale) {
      return scale.shard->databases.size() + scale.gains.databases.size();
    })->gains.databases.push_back(database);
  }
  return transfers_of(scales);
}

}  // namespace picket::cli
