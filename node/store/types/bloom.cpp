#include "node/store/types/bloom.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <optional>

#include "node/store/journal.hpp"
#include "node/store/types/murmur.hpp"

namespace picket::node {
namespace {

/// Enough for the smallest error rate that a double holds.
constexpr uint32_t kMaxBloomHashes = 1075;

/// Derives any number of bit positions from two hashes (Kirsch and Mitzenmacher, 2006).
class BloomProbe {
 public:
  explicit BloomProbe(std::string_view item)
      : start_(murmur_hash(item, 0xc6a4a7935bd1e995)), step_(murmur_hash(item, start_)) {}

  [[nodiscard]] bool is_in(const Bloom::Layer& layer) const {
    for (uint32_t i = 0; i < layer.hashes; ++i) {
      const uint64_t bit = position(layer, i);
      if ((layer.bits[bit / 8] & (1 << bit % 8)) == 0) return false;
    }
    return true;
  }

  [[nodiscard]] bool is_in_any(std::span<const Bloom::Layer> layers) const {
    return std::any_of(layers.rbegin(), layers.rend(),
                       [this](const Bloom::Layer& layer) { return is_in(layer); });
  }

  void mark_in(Bloom::Layer& layer) const {
    for (uint32_t i = 0; i < layer.hashes; ++i) {
      const uint64_t bit = position(layer, i);
      layer.bits[bit / 8] = static_cast<char>(layer.bits[bit / 8] | 1 << bit % 8);
    }
  }

  /// The bytes that mark_in() may change, each once, with their values.
  [[nodiscard]] std::map<uint64_t, char> bytes_in(const Bloom::Layer& layer) const {
    std::map<uint64_t, char> bytes;
    for (uint32_t i = 0; i < layer.hashes; ++i) {
      bytes.emplace(position(layer, i) / 8, layer.bits[position(layer, i) / 8]);
    }
    return bytes;
  }

 private:
  [[nodiscard]] uint64_t position(const Bloom::Layer& layer, uint32_t i) const {
    return (start_ + i * step_) % (layer.bits.size() * 8);
  }

  uint64_t start_;
  uint64_t step_;
};

std::optional<Bloom::Layer> make_layer(double capacity, double error_rate) {
  const double hashes = -std::log2(error_rate);
  const double bytes = std::ceil(capacity * hashes / std::numbers::ln2 / 64) * 8;
  if (!(bytes > 0 && bytes <= Bloom::kMaxLayerBytes && capacity < 0x1p53)) return std::nullopt;
  return Bloom::Layer{.capacity = static_cast<uint64_t>(capacity),
                      .error_rate = error_rate,
                      .hashes = static_cast<uint32_t>(std::ceil(hashes)),
                      .bits = std::string(static_cast<size_t>(bytes), '\0')};
}

bool is_sound(const Bloom::Layer& layer) {
  return layer.capacity > 0 && layer.items <= layer.capacity && layer.error_rate > 0 &&
         layer.error_rate < 1 && layer.hashes > 0 && layer.hashes <= kMaxBloomHashes &&
         !layer.bits.empty() && layer.bits.size() <= Bloom::kMaxLayerBytes;
}

Error impossible_dimensions() { return fail("a Bloom filter has impossible dimensions"); }

}  // namespace

Result<std::unique_ptr<Bloom>> Bloom::create(const Options& options) {
  // Half would do in theory, but small layers err somewhat more often than they are designed to.
  constexpr double kFirstLayerShare = 0.4;
  const double error_rate = options.error_rate * (options.expansion == 0 ? 1 : kFirstLayerShare);
  auto first = make_layer(static_cast<double>(options.capacity), error_rate);
  if (!first) return fail("ERR could not create filter");
  std::vector<Layer> layers;
  layers.push_back(std::move(*first));
  return restore(options.expansion, std::move(layers));
}

Result<std::unique_ptr<Bloom>> Bloom::restore(uint32_t expansion, std::vector<Layer> layers) {
  if (expansion > kMaxExpansion || layers.empty() || layers.size() > kMaxLayers ||
      !std::ranges::all_of(layers, is_sound)) {
    return impossible_dimensions();
  }
  return std::unique_ptr<Bloom>{new Bloom{expansion, std::move(layers)}};
}

bool Bloom::contains(std::string_view item) const { return BloomProbe{item}.is_in_any(layers_); }

Result<bool> Bloom::add(std::string_view item) {
  const BloomProbe probe{item};
  if (probe.is_in_any(layers_)) return false;
  if (layers_.back().items >= layers_.back().capacity) TRY(grow());
  if (Journal* journal = Journal::of(this)) {
    const Layer& last = layers_.back();
    journal->add<Bloom>([bytes = probe.bytes_in(last), items = last.items](Bloom& self) mutable {
      std::swap(self.layers_.back().items, items);
      for (auto& [offset, byte] : bytes) std::swap(self.layers_.back().bits[offset], byte);
    });
  }
  probe.mark_in(layers_.back());
  ++layers_.back().items;
  return true;
}

Status Bloom::grow() {
  if (expansion_ == 0) return fail("ERR non scaling filter is full");
  const Layer& full = layers_.back();
  auto next = make_layer(static_cast<double>(full.capacity) * expansion_, full.error_rate / 2);
  if (!next || layers_.size() == kMaxLayers) return fail("ERR problem inserting into filter");
  layers_.push_back(std::move(*next));
  if (Journal* journal = Journal::of(this)) {
    journal->add<Bloom>([other = std::optional<Layer>{}](Bloom& self) mutable {
      if (other) return self.layers_.push_back(*std::exchange(other, std::nullopt));
      other = std::move(self.layers_.back());
      self.layers_.pop_back();
    });
  }
  return {};
}

Status Bloom::append_layer(Layer layer) {
  if (layers_.size() == kMaxLayers || !is_sound(layer)) return impossible_dimensions();
  layers_.push_back(std::move(layer));
  return {};
}

Status Bloom::set_items(size_t index, uint64_t items) {
  if (items > layers_[index].capacity) return impossible_dimensions();
  layers_[index].items = items;
  return {};
}

Status Bloom::set_bits(size_t index, size_t offset, std::string_view bits) {
  std::string& all = layers_[index].bits;
  if (offset > all.size() || bits.size() > all.size() - offset) return impossible_dimensions();
  std::ranges::copy(bits, all.data() + offset);
  return {};
}

bool Bloom::is_marked(size_t index, std::string_view item) const {
  return BloomProbe{item}.is_in(layers_[index]);
}

void Bloom::mark(size_t index, std::string_view item) { BloomProbe{item}.mark_in(layers_[index]); }

uint64_t Bloom::capacity() const {
  uint64_t total = 0;
  for (const Layer& layer : layers_) total += layer.capacity;
  return total;
}

uint64_t Bloom::items() const {
  uint64_t total = 0;
  for (const Layer& layer : layers_) total += layer.items;
  return total;
}

size_t Bloom::memory_usage() const {
  size_t bytes = sizeof *this;
  for (const Layer& layer : layers_) bytes += sizeof layer + layer.bits.size();
  return bytes;
}

std::unique_ptr<Object> Bloom::clone() const { return std::make_unique<Bloom>(*this); }

}  // namespace picket::node
