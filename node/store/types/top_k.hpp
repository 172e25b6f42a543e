#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/result.hpp"
#include "node/store/types/sketch.hpp"

namespace picket::node {

struct TopKState {
  struct Tally {
    bool operator==(const Tally&) const = default;

    uint32_t fingerprint = 0;
    uint32_t count = 0;
  };
  /// A vacant place has a count of 0.
  struct Leader : Tally {
    bool operator==(const Leader&) const = default;

    std::string item;
  };

  bool operator==(const TopKState&) const = default;

  uint64_t width = 8;
  uint64_t depth = 7;
  double decay = 0.9;
  /// Seeds the draws of the next addition, so that every copy makes the same.
  uint64_t chance = 0;
  std::vector<Tally> buckets;  ///< Row by row.
  /// A binary heap of k places, with the least count first.
  std::vector<Leader> leaders;
};

/// The most frequent items of a stream, by HeavyKeeper (Gong et al., 2018), with Redis's hashes and
/// layout. A bucket counts one item, and others wear its count down with a chance of decay^count.
class TopK final : public Sketch<TopK, Type::TopK, TopKState> {
 public:
  using Leader = TopKState::Leader;

  static constexpr uint64_t kMaxLeaders = 100'000;
  static constexpr uint32_t kMaxIncrement = 100'000;

  /// `shape` has no buckets and no leaders.
  static Result<TopK> create(uint64_t k, TopKState shape);
  static Result<TopK> restore(TopKState state);

  /// Returns the item that it drove from the list, if any.
  std::optional<std::string> add(std::string_view item, uint32_t amount);
  [[nodiscard]] bool is_leader(std::string_view item) const { return place_of(item).has_value(); }
  /// Above the truth only if two items share a fingerprint.
  [[nodiscard]] uint32_t estimate(std::string_view item) const;
  /// From the highest count down.
  [[nodiscard]] std::vector<const Leader*> ranking() const;

  [[nodiscard]] size_t memory_usage() const override;

 private:
  explicit TopK(TopKState state);

  [[nodiscard]] size_t bucket_of(std::string_view item, uint32_t row) const;
  [[nodiscard]] std::optional<size_t> place_of(std::string_view item) const;
  /// Restores the heap after a change at `place`.
  void settle(size_t place);

  size_t item_bytes_ = 0;
};

}  // namespace picket::node
