#pragma once

#include <string>
#include <vector>

#include "common/base/result.hpp"
#include "node/store/types/sketch.hpp"

namespace picket::node {

struct CuckooState {
  bool operator==(const CuckooState&) const = default;

  uint64_t buckets = 0;  ///< Of the first layer.
  uint64_t bucket_size = 2;
  /// How many fingerprints one insertion may move.
  uint64_t max_iterations = 20;
  /// Each layer has this many times the buckets of the one before. 0 allows only one layer.
  uint64_t expansion = 1;
  uint64_t items = 0;
  uint64_t deletions = 0;
  /// A byte for each place in each bucket: a fingerprint, or 0.
  std::vector<std::string> layers;
};

/// A cuckoo filter (Fan et al., 2014) that grows by layers, with Redis's hashes and layout.
/// Invariant: there is a layer, and each has a power of two of buckets, no fewer than the last.
class Cuckoo final : public Sketch<Cuckoo, Type::Cuckoo, CuckooState> {
 public:
  static constexpr uint64_t kMaxBucketSize = 255;
  static constexpr uint64_t kMaxIterations = 65535;
  static constexpr uint64_t kMaxExpansion = 32768;
  /// It grows to this many layers, and may arrive with more.
  static constexpr size_t kMaxGrownLayers = 32;
  static constexpr size_t kMaxLayers = 1024;

  /// Gives `shape`, which has no layers, so many empty ones.
  static Result<Cuckoo> create(CuckooState shape, uint64_t layers = 1);
  static Result<Cuckoo> restore(CuckooState state);

  /// How often its fingerprint is there: no less than how often it is in the filter.
  [[nodiscard]] uint64_t count(std::string_view item) const;
  /// False, with no change, if the filter is full for good.
  bool add(std::string_view item);
  /// Returns whether the fingerprint was there.
  bool erase(std::string_view item);
  /// Moves fingerprints to earlier layers, and drops the last layers if that empties them.
  void compact();

  // The layers, one after the other, as one run of bytes.

  /// Up to the end of a layer. Empty past the last.
  [[nodiscard]] std::string_view bytes_from(uint64_t offset) const;
  /// False, with no change, if they do not fit into one layer.
  bool overwrite(uint64_t offset, std::string_view bytes);

  [[nodiscard]] size_t memory_usage() const override;

 private:
  explicit Cuckoo(CuckooState state) : Sketch(std::move(state)) {}

  bool grow();
};

}  // namespace picket::node
