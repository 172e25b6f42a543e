#include "node/store/types/t_digest.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace picket::node {
namespace {

/// `high` has no lesser mean.
TDigest::Centroid joined(const TDigest::Centroid& low, const TDigest::Centroid& high) {
  const uint64_t weight = low.weight + high.weight;
  const auto share = [weight](const TDigest::Centroid& part) {
    return static_cast<double>(part.weight) / static_cast<double>(weight);
  };
  // Fused in the source, since a compiler may fuse it for one processor and not for another.
  const double mean = std::fma(low.mean, share(low), high.mean * share(high));
  return {std::clamp(mean, low.mean, high.mean), weight};
}

}  // namespace

Result<TDigest> TDigest::restore(TDigestState state) {
  TDigest digest{std::move(state)};
  TDigestState& own = digest.state_;
  bool sound = own.compression > 0 && own.compression <= kMaxCompression &&
               std::isfinite(own.min) && std::isfinite(own.max) &&
               (own.centroids.empty() || own.min <= own.max);
  for (Centroid& centroid : own.centroids) {
    sound = sound && std::isfinite(centroid.mean) && centroid.weight > 0 &&
            centroid.weight <= kMaxWeight - digest.weight_;
    if (!sound) break;
    centroid.mean = std::clamp(centroid.mean, own.min, own.max);
    digest.weight_ += centroid.weight;
  }
  if (!sound) return fail("a t-digest has impossible numbers");
  std::ranges::stable_sort(own.centroids, {}, &Centroid::mean);
  if (own.centroids.empty()) own = {own.compression, own.compressions};
  return digest;
}

bool TDigest::add(std::span<const double> values) {
  if (values.size() > kMaxWeight - weight_) return false;
  std::vector<Centroid>& centroids = state_.centroids;
  while (!values.empty()) {
    const size_t first = centroids.size();
    do {
      // Minus zero becomes zero, so that equal values are the same in any order.
      const double value = values.front() == 0 ? 0 : values.front();
      values = values.subspan(1);
      centroids.push_back({value, 1});
      state_.min = std::min(state_.min, value);
      state_.max = std::max(state_.max, value);
      ++weight_;
    } while (!values.empty() && centroids.size() < capacity());
    std::ranges::sort(std::span{centroids}.subspan(first), {}, &Centroid::mean);
    absorb_from(first);
  }
  return true;
}

bool TDigest::add(const TDigest& other) {
  if (other.weight_ > kMaxWeight - weight_) return false;
  const size_t first = state_.centroids.size();
  std::ranges::copy(other.state_.centroids, std::back_inserter(state_.centroids));
  state_.min = std::min(state_.min, other.state_.min);
  state_.max = std::max(state_.max, other.state_.max);
  weight_ += other.weight_;
  absorb_from(first);
  return true;
}

void TDigest::reset() {
  state_ = {state_.compression};
  weight_ = 0;
}

void TDigest::absorb_from(size_t first) {
  std::vector<Centroid>& centroids = state_.centroids;
  std::ranges::inplace_merge(centroids, std::next(centroids.begin(), first), {}, &Centroid::mean);
  if (centroids.size() >= capacity()) compress();
}

void TDigest::compress() {
  std::vector<Centroid>& centroids = state_.centroids;
  // Going the other way each time keeps the errors from leaning to one side.
  const bool backwards = ++state_.compressions % 2 == 0;
  if (backwards) std::ranges::reverse(centroids);
  const double scale = std::numbers::pi / static_cast<double>(state_.compression);
  const auto most_at = [&](uint64_t rank) {
    return scale * std::sqrt(static_cast<double>(rank) * static_cast<double>(weight_ - rank));
  };
  size_t last = 0;
  uint64_t before = 0;
  for (const Centroid next : std::span{centroids}.subspan(1)) {
    Centroid& open = centroids[last];
    const uint64_t together = open.weight + next.weight;
    if (static_cast<double>(together) <= std::min(most_at(before), most_at(before + together))) {
      open = backwards ? joined(next, open) : joined(open, next);
    } else {
      before += open.weight;
      centroids[++last] = next;
    }
  }
  centroids.resize(last + 1);
  if (backwards) std::ranges::reverse(centroids);
}

double TDigest::trimmed_mean(double low, double high) const {
  const auto total = static_cast<double>(weight_);
  const double from = std::min(std::floor(low * total), total - 1);
  const double to = std::max(std::ceil(high * total), from + 1);
  long double sum = 0;
  double start = 0;
  for (const Centroid& centroid : state_.centroids) {
    const double end = start + static_cast<double>(centroid.weight);
    const long double overlap = std::min(end, to) - std::max(start, from);
    if (overlap > 0) sum += overlap * centroid.mean;
    start = end;
  }
  return static_cast<double>(sum / (to - from));
}

Distribution::Distribution(const TDigest& digest) {
  knots_.reserve(2 * digest.state().centroids.size() + 2);
  knots_.push_back({0, digest.state().min});
  double start = 0;
  for (const auto& [mean, weight] : digest.state().centroids) {
    const double end = start + static_cast<double>(weight);
    // A single observation is known exactly.
    if (weight == 1) knots_.push_back({start, mean});
    knots_.push_back({weight == 1 ? end : std::midpoint(start, end), mean});
    start = end;
  }
  knots_.push_back({start, digest.state().max});
}

double Distribution::value_at(double rank) const {
  if (rank <= 0) return knots_.front().value;
  const auto after = std::ranges::upper_bound(knots_, rank, {}, &Knot::rank);
  if (after == knots_.end()) return knots_.back().value;
  const Knot& before = after[-1];
  return std::lerp(before.value, after->value, (rank - before.rank) / (after->rank - before.rank));
}

double Distribution::rank_of(double value) const {
  const auto [first, after] = std::ranges::equal_range(knots_, value, {}, &Knot::value);
  if (first != after) return std::midpoint(first->rank, after[-1].rank);
  if (after == knots_.begin()) return 0;
  if (after == knots_.end()) return knots_.back().rank;
  const Knot& before = after[-1];
  // The difference of two doubles may be too large for a third.
  const long double low = before.value;
  return std::lerp(before.rank, after->rank,
                   static_cast<double>((value - low) / (after->value - low)));
}

}  // namespace picket::node
