#include "common/base/histogram.hpp"

#include <cmath>

namespace picket {

Histogram& Histogram::operator+=(const Histogram& other) {
  for (size_t i = 0; i < counts.size(); ++i) counts[i] += other.counts[i];
  sum += other.sum;
  return *this;
}

Duration Histogram::end_of(size_t bucket) {
  const size_t shift = std::max<size_t>(bucket >> kFractionBits, 1) - 1;
  return Duration{((bucket - (shift << kFractionBits) + 1) << shift) - 1};
}

uint64_t Histogram::count_up_to(Duration limit) const {
  uint64_t count = 0;
  for (size_t i = 0; i < counts.size() && end_of(i) <= limit; ++i) count += counts[i];
  return count;
}

Duration Histogram::percentile(double percent) const {
  const auto total = static_cast<double>(count_up_to(Duration::max()));
  const auto rank = static_cast<uint64_t>(std::max(1.0, std::round(total * percent / 100)));
  uint64_t count = 0;
  for (size_t i = 0; i < counts.size(); ++i) {
    count += counts[i];
    if (count >= rank) return end_of(i);
  }
  return {};
}

}  // namespace picket
