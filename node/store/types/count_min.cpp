#include "node/store/types/count_min.hpp"

#include <algorithm>

#include "node/store/types/murmur.hpp"

namespace picket::node {

Result<CountMin> CountMin::create(uint64_t width, uint64_t depth) {
  CountMinState state{width, depth};
  if (is_allowed_grid(width, depth, sizeof(uint32_t))) state.counters.resize(width * depth);
  return restore(std::move(state));
}

Result<CountMin> CountMin::restore(CountMinState state) {
  if (!is_allowed_grid(state.width, state.depth, sizeof(uint32_t)) ||
      state.counters.size() != state.width * state.depth || state.total > INT64_MAX) {
    return fail("a count-min sketch has impossible dimensions");
  }
  return CountMin{std::move(state)};
}

size_t CountMin::place_of(std::string_view item, uint32_t row) const {
  return row * state_.width + short_murmur_hash(item, row) % state_.width;
}

uint32_t CountMin::estimate(std::string_view item) const {
  uint32_t least = kFull;
  for (uint32_t row = 0; row < state_.depth; ++row) {
    least = std::min(least, state_.counters[place_of(item, row)]);
  }
  return least;
}

uint32_t CountMin::add(std::string_view item, uint64_t amount) {
  uint32_t least = kFull;
  for (uint32_t row = 0; row < state_.depth; ++row) {
    uint32_t& counter = state_.counters[place_of(item, row)];
    counter += std::min<uint64_t>(amount, kFull - counter);
    least = std::min(least, counter);
  }
  state_.total += std::min(amount, INT64_MAX - state_.total);
  return least;
}

bool CountMin::assign_sum(std::span<const Share> shares) {
  bool fits = true;
  const auto sum = [&](int64_t most, auto part_of) {
    int64_t total = 0;
    for (const Share& share : shares) {
      int64_t term = 0;
      fits &= !__builtin_mul_overflow(part_of(share.sketch->state_), share.weight, &term) &&
              !__builtin_add_overflow(total, term, &total);
    }
    fits &= total >= 0 && total <= most;
    return total;
  };
  const auto counter_at = [&](size_t at) {
    return sum(kFull, [at](const CountMinState& from) { return int64_t{from.counters[at]}; });
  };
  const int64_t total =
      sum(INT64_MAX, [](const CountMinState& from) { return static_cast<int64_t>(from.total); });
  // The first pass only checks.
  for (size_t at = 0; fits && at < state_.counters.size(); ++at) counter_at(at);
  if (!fits) return false;
  for (size_t at = 0; at < state_.counters.size(); ++at) state_.counters[at] = counter_at(at);
  state_.total = total;
  return true;
}

}  // namespace picket::node
