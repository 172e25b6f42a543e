#include "node/store/types/top_k.hpp"

#include <algorithm>

#include "common/base/random.hpp"
#include "node/store/types/murmur.hpp"

namespace picket::node {
namespace {

uint32_t top_k_fingerprint(std::string_view item) { return short_murmur_hash(item, 1919); }

/// By multiplication alone, which unlike pow() gives the same on every machine.
double raised_to(double base, uint32_t exponent) {
  double power = 1;
  for (; exponent > 0; exponent /= 2, base *= base) {
    if (exponent % 2 == 1) power *= base;
  }
  return power;
}

/// Lets `amount` arrivals of another item wear the bucket down. Returns how many of them it then
/// has to count: none, unless it is now empty.
uint32_t wear_down(TopKState::Tally& bucket, uint32_t amount, double decay, Random& random) {
  constexpr double kNegligible = 0x1p-53;
  for (double odds = raised_to(decay, bucket.count); amount > 0 && odds >= kNegligible; --amount) {
    if (random.fraction() >= odds) continue;
    if (--bucket.count == 0) return amount;
    odds = raised_to(decay, bucket.count);
  }
  return 0;
}

}  // namespace

TopK::TopK(TopKState state) : Sketch(std::move(state)) {
  for (const Leader& leader : state_.leaders) item_bytes_ += leader.item.size();
}

Result<TopK> TopK::create(uint64_t k, TopKState shape) {
  if (k <= kMaxLeaders && is_allowed_grid(shape.width, shape.depth, sizeof(TopKState::Tally))) {
    shape.buckets.resize(shape.width * shape.depth);
    shape.leaders.resize(k);
  }
  return restore(std::move(shape));
}

Result<TopK> TopK::restore(TopKState state) {
  if (!is_allowed_grid(state.width, state.depth, sizeof(TopKState::Tally)) ||
      state.buckets.size() != state.width * state.depth || state.leaders.empty() ||
      state.leaders.size() > kMaxLeaders || !(state.decay > 0 && state.decay <= 1)) {
    return fail("a Top-K list has impossible dimensions");
  }
  return TopK{std::move(state)};
}

size_t TopK::bucket_of(std::string_view item, uint32_t row) const {
  return row * state_.width + short_murmur_hash(item, row) % state_.width;
}

std::optional<size_t> TopK::place_of(std::string_view item) const {
  const uint32_t fingerprint = top_k_fingerprint(item);
  const auto found = std::ranges::find_if(state_.leaders, [&](const Leader& leader) {
    return leader.fingerprint == fingerprint && leader.count > 0 && leader.item == item;
  });
  if (found == state_.leaders.end()) return std::nullopt;
  return found - state_.leaders.begin();
}

std::optional<std::string> TopK::add(std::string_view item, uint32_t amount) {
  const uint32_t fingerprint = top_k_fingerprint(item);
  Random random{state_.chance};
  uint32_t highest = 0;
  for (uint32_t row = 0; row < state_.depth; ++row) {
    TopKState::Tally& bucket = state_.buckets[bucket_of(item, row)];
    const bool is_taken = bucket.count > 0 && bucket.fingerprint != fingerprint;
    const uint32_t counted = is_taken ? wear_down(bucket, amount, state_.decay, random) : amount;
    if (counted == 0) continue;
    bucket = {fingerprint, bucket.count + std::min(counted, UINT32_MAX - bucket.count)};
    highest = std::max(highest, bucket.count);
  }
  state_.chance = random.next();

  Leader& last = state_.leaders.front();
  if (highest == 0 || highest < last.count) return std::nullopt;
  if (const auto place = place_of(item)) {
    state_.leaders[*place].count = highest;
    settle(*place);
    return std::nullopt;
  }
  Leader expelled = std::exchange(last, {{fingerprint, highest}, std::string{item}});
  item_bytes_ += item.size() - expelled.item.size();
  settle(0);
  return expelled.count > 0 ? std::optional{std::move(expelled.item)} : std::nullopt;
}

void TopK::settle(size_t place) {
  std::vector<Leader>& heap = state_.leaders;
  const auto move_to = [&](size_t other) {
    std::swap(heap[place], heap[other]);
    place = other;
  };
  while (place > 0 && heap[place].count < heap[(place - 1) / 2].count) move_to((place - 1) / 2);
  // It passes one equal, so that the next newcomer does not drive it out at once.
  for (bool passes_equal = true; 2 * place + 1 < heap.size(); passes_equal = false) {
    size_t child = 2 * place + 1;
    if (child + 1 < heap.size() && heap[child + 1].count < heap[child].count) ++child;
    if (heap[child].count >= uint64_t{heap[place].count} + (passes_equal ? 1 : 0)) return;
    move_to(child);
  }
}

uint32_t TopK::estimate(std::string_view item) const {
  const uint32_t fingerprint = top_k_fingerprint(item);
  uint32_t highest = 0;
  for (uint32_t row = 0; row < state_.depth; ++row) {
    const TopKState::Tally& bucket = state_.buckets[bucket_of(item, row)];
    if (bucket.fingerprint == fingerprint) highest = std::max(highest, bucket.count);
  }
  return highest;
}

std::vector<const TopK::Leader*> TopK::ranking() const {
  std::vector<const Leader*> ranked;
  for (const Leader& leader : state_.leaders) {
    if (leader.count > 0) ranked.push_back(&leader);
  }
  std::ranges::stable_sort(ranked, std::greater{}, [](const Leader* it) { return it->count; });
  return ranked;
}

size_t TopK::memory_usage() const {
  return sizeof *this + state_.buckets.size() * sizeof(TopKState::Tally) +
         state_.leaders.size() * sizeof(Leader) + item_bytes_;
}

}  // namespace picket::node
