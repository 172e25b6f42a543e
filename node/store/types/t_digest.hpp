#pragma once

#include <cfloat>
#include <vector>

#include "common/base/result.hpp"
#include "node/store/types/sketch.hpp"

namespace picket::node {

struct TDigestState {
  struct Centroid {
    bool operator==(const Centroid&) const = default;

    double mean = 0;
    uint64_t weight = 0;
  };

  bool operator==(const TDigestState&) const = default;

  uint64_t compression = 100;
  /// How often centroids have been joined.
  uint64_t compressions = 0;
  double min = DBL_MAX;
  double max = -DBL_MAX;
  std::vector<Centroid> centroids;
};

/// A t-digest (Dunning and Ertl, 2019). An observation is a centroid of its own until the digest is
/// full. Then neighbours are joined, up to pi * sqrt(q * (1 - q)) / compression of all the weight
/// at quantile q. Reading changes nothing, and writing uses only arithmetic that IEEE 754 fixes.
///
/// Invariant: the centroids ascend from min to max, and weigh at most kMaxWeight together.
class TDigest final : public Sketch<TDigest, Type::TDigest, TDigestState> {
 public:
  using Centroid = TDigestState::Centroid;

  static constexpr uint64_t kMaxCompression = 100'000;
  static constexpr uint64_t kMaxWeight = uint64_t{1} << 53;

  /// Also makes an empty one. It puts right what rounding may have put out of order.
  static Result<TDigest> restore(TDigestState state);

  /// The values are finite. These two return false, with no change, past kMaxWeight.
  bool add(std::span<const double> values);
  bool add(const TDigest& other);
  void reset();

  [[nodiscard]] uint64_t weight() const { return weight_; }
  /// At so many centroids it is full.
  [[nodiscard]] size_t capacity() const { return 6 * state_.compression + 10; }
  /// Of the observations between two quantiles. There must be some.
  [[nodiscard]] double trimmed_mean(double low, double high) const;

  [[nodiscard]] size_t memory_usage() const override {
    return sizeof *this + state_.centroids.capacity() * sizeof(Centroid);
  }

 private:
  explicit TDigest(TDigestState state) : Sketch(std::move(state)) {}

  /// Sorts in the centroids from `first` on, which ascend, and compresses if it is then full.
  void absorb_from(size_t first);
  void compress();

  uint64_t weight_ = 0;
};

/// What a t-digest that is not empty takes its observations to be: a line that rises through the
/// centroids. The n-th observation covers the ranks from n - 1 to n.
class Distribution {
 public:
  explicit Distribution(const TDigest& digest);

  [[nodiscard]] double value_at(double rank) const;
  /// How many observations are smaller, and half of those that are equal.
  [[nodiscard]] double rank_of(double value) const;

 private:
  struct Knot {
    double rank;
    double value;
  };

  std::vector<Knot> knots_;
};

}  // namespace picket::node
