#include "node/commands/admin/rate.hpp"

namespace picket::node {

void Rate::sample(uint64_t total, Instant now) {
  // The counter was reset.
  if (!samples_.empty() && total < samples_.back().first) samples_.clear();
  if (samples_.size() == kSamples) samples_.erase(samples_.begin());
  samples_.emplace_back(total, now);
}

double Rate::per_second() const {
  if (samples_.empty()) return 0;
  const std::chrono::duration<double> span = samples_.back().second - samples_.front().second;
  const auto growth = static_cast<double>(samples_.back().first - samples_.front().first);
  return span.count() > 0 ? growth / span.count() : 0;
}

}  // namespace picket::node
