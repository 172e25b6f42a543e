#pragma once

#include <vector>

#include "common/base/result.hpp"
#include "node/store/types/sketch.hpp"

namespace picket::node {

struct CountMinState {
  bool operator==(const CountMinState&) const = default;

  uint64_t width = 0;
  uint64_t depth = 0;
  uint64_t total = 0;              ///< Of all increments; at most INT64_MAX.
  std::vector<uint32_t> counters;  ///< Row by row.
};

/// A count-min sketch (Cormode and Muthukrishnan, 2005), with Redis's hashes and layout.
/// Invariant: no estimate is below the truth, unless it is kFull.
class CountMin final : public Sketch<CountMin, Type::CountMin, CountMinState> {
 public:
  /// Where a counter stays.
  static constexpr uint32_t kFull = UINT32_MAX;

  struct Share {
    const CountMin* sketch;
    int64_t weight;
  };

  static Result<CountMin> create(uint64_t width, uint64_t depth);
  static Result<CountMin> restore(CountMinState state);

  [[nodiscard]] uint32_t estimate(std::string_view item) const;
  /// Returns the new estimate.
  uint32_t add(std::string_view item, uint64_t amount);
  /// Becomes the weighted sum of sketches of its own dimensions, among which it may be itself.
  /// False, with no change, if a counter would be negative or too large.
  bool assign_sum(std::span<const Share> shares);

  [[nodiscard]] size_t memory_usage() const override {
    return sizeof *this + state_.counters.size() * sizeof(uint32_t);
  }

 private:
  explicit CountMin(CountMinState state) : Sketch(std::move(state)) {}

  [[nodiscard]] size_t place_of(std::string_view item, uint32_t row) const;
};

}  // namespace picket::node
