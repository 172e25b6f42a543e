#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "common/base/time.hpp"

namespace picket {

/// Counts durations in buckets that are at most 1/16 of their value wide. A plain value.
class Histogram {
 public:
  void add(Duration span) {
    ++counts[bucket_of(std::max<int64_t>(span.count(), 0))];
    sum += span;
  }
  Histogram& operator+=(const Histogram& other);

  [[nodiscard]] uint64_t count_up_to(Duration limit) const;
  [[nodiscard]] Duration percentile(double percent) const;

  static constexpr int kFractionBits = 4;
  std::array<uint64_t, (40 - kFractionBits + 1) << kFractionBits> counts{};
  Duration sum{};

 private:
  static constexpr uint64_t kLongest = (uint64_t{1} << 40) - 1;

  static constexpr size_t bucket_of(uint64_t nanos) {
    nanos = std::min(nanos, kLongest);
    const int shift = std::max(static_cast<int>(std::bit_width(nanos)) - kFractionBits - 1, 0);
    return (static_cast<size_t>(shift) << kFractionBits) + (nanos >> shift);
  }
  static Duration end_of(size_t bucket);
};

}  // namespace picket
