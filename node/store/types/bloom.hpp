#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.hpp"
#include "node/store/object.hpp"

namespace picket::node {

/// A scalable Bloom filter (Almeida et al., 2007). When a layer is full, a larger one with half its
/// error rate follows, so the rates add up to less than the one that was asked for.
/// Invariant: there is at least one layer, and every layer has bits.
class Bloom final : public ObjectOf<Bloom, Type::Bloom> {
 public:
  static constexpr size_t kMaxLayerBytes = size_t{512} << 20;
  static constexpr size_t kMaxLayers = 1024;
  static constexpr uint32_t kMaxExpansion = 32768;

  struct Options {
    double error_rate = 0.01;
    uint64_t capacity = 100;
    /// Each layer holds this many times as much as the one before. 0 allows only one layer.
    uint32_t expansion = 2;
  };

  /// An item sets bit (a + i * b) mod 2^64 mod (8 * bits.size()) for each i below `hashes`, where
  /// a and b are its two hashes. Bit 0 is the lowest of the first byte.
  struct Layer {
    uint64_t capacity = 0;
    uint64_t items = 0;
    double error_rate = 0;
    uint32_t hashes = 0;
    std::string bits;

    bool operator==(const Layer&) const = default;
  };

  /// Fails if the first layer would be too large.
  static Result<std::unique_ptr<Bloom>> create(const Options& options);
  /// Rebuilds a filter from its expansion() and layers(), which it checks.
  static Result<std::unique_ptr<Bloom>> restore(uint32_t expansion, std::vector<Layer> layers);

  [[nodiscard]] bool contains(std::string_view item) const;
  /// Returns whether the item was new. Fails, with no change, if the filter is full for good.
  Result<bool> add(std::string_view item);

  // For a copy that is made in pieces. A layer's `index` must exist.

  /// Fails if the layer is impossible, or one too many.
  Status append_layer(Layer layer);
  /// These two fail for what the layer has no room for.
  Status set_items(size_t index, uint64_t items);
  Status set_bits(size_t index, size_t offset, std::string_view bits);
  [[nodiscard]] bool is_marked(size_t index, std::string_view item) const;
  /// Sets the item's bits, and does not count it.
  void mark(size_t index, std::string_view item);

  [[nodiscard]] uint32_t expansion() const { return expansion_; }
  [[nodiscard]] std::span<const Layer> layers() const { return layers_; }
  [[nodiscard]] uint64_t capacity() const;
  [[nodiscard]] uint64_t items() const;

  [[nodiscard]] std::string_view encoding() const override { return "raw"; }
  /// One for each kilobyte of bits.
  [[nodiscard]] size_t size() const override { return memory_usage() / 1024 + 1; }
  [[nodiscard]] bool vanishes_when_empty() const override { return false; }
  [[nodiscard]] size_t memory_usage() const override;
  [[nodiscard]] std::unique_ptr<Object> clone() const override;
  [[nodiscard]] bool keeps_journal() const override { return true; }

 private:
  Bloom(uint32_t expansion, std::vector<Layer> layers)
      : expansion_(expansion), layers_(std::move(layers)) {}

  Status grow();

  uint32_t expansion_;
  std::vector<Layer> layers_;
};

}  // namespace picket::node
