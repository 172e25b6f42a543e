#include "common/base/heavy_hitters.hpp"

#include <algorithm>

namespace picket {

void HeavyHitters::add(std::string_view name, uint64_t weight) {
  name = name.substr(0, kMaxNameBytes);
  auto found = counters_.find(name);
  if (found == counters_.end()) {
    if (counters_.size() == kCapacity) make_room();
    found = counters_.emplace(name, Counter{}).first;
  }
  found->second.total += weight;
  found->second.credit += weight;
}

/// Every counter pays the median credit, which frees at least half of them.
void HeavyHitters::make_room() {
  std::vector<uint64_t> credits;
  credits.reserve(counters_.size());
  for (const auto& [name, counter] : counters_) credits.push_back(counter.credit);
  std::ranges::nth_element(credits, credits.begin() + kCapacity / 2);
  const uint64_t price = credits[kCapacity / 2];
  std::erase_if(counters_, [price](const auto& named) { return named.second.credit <= price; });
  for (auto& [name, counter] : counters_) counter.credit -= price;
}

std::vector<std::pair<std::string_view, uint64_t>> HeavyHitters::top(size_t count) const {
  std::vector<std::pair<std::string_view, uint64_t>> ranked;
  ranked.reserve(counters_.size());
  for (const auto& [name, counter] : counters_) ranked.emplace_back(name, counter.total);
  count = std::min(count, ranked.size());
  std::ranges::partial_sort(ranked, ranked.begin() + static_cast<ptrdiff_t>(count),
                            [](const auto& one, const auto& other) {
                              return std::tie(other.second, one.first) <
                                     std::tie(one.second, other.first);
                            });
  ranked.resize(count);
  return ranked;
}

}  // namespace picket
