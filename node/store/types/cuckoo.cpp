#include "node/store/types/cuckoo.hpp"

#include <algorithm>
#include <bit>

#include "common/base/random.hpp"
#include "node/store/types/murmur.hpp"

namespace picket::node {
namespace {

/// A fingerprint, and a number whose low bits name one of its two buckets in any layer.
struct Egg {
  static Egg of(std::string_view item) {
    const uint64_t hash = murmur_hash(item, 0);
    return {hash, static_cast<char>(hash % 255 + 1)};
  }
  [[nodiscard]] Egg in_other_bucket() const {
    return {home ^ (uint64_t{static_cast<uint8_t>(fingerprint)} * 0x5bd1e995), fingerprint};
  }

  uint64_t home;
  char fingerprint;
};

/// One layer, as buckets.
class Nests {
 public:
  Nests(std::string_view layer, size_t bucket_size) : layer_(layer), bucket_size_(bucket_size) {}

  [[nodiscard]] size_t start_of(Egg egg) const {
    return (egg.home & (layer_.size() / bucket_size_ - 1)) * bucket_size_;
  }

  /// The offset of `byte` in either of the egg's buckets.
  [[nodiscard]] std::optional<size_t> find(Egg egg, char byte) const {
    for (const Egg placed : {egg, egg.in_other_bucket()}) {
      if (const size_t at = bucket(placed).find(byte); at != std::string_view::npos) {
        return start_of(placed) + at;
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] uint64_t count(Egg egg) const {
    const Egg other = egg.in_other_bucket();
    return std::ranges::count(bucket(egg), egg.fingerprint) +
           (start_of(other) != start_of(egg) ? std::ranges::count(bucket(other), egg.fingerprint)
                                             : 0);
  }

 private:
  [[nodiscard]] std::string_view bucket(Egg egg) const {
    return layer_.substr(start_of(egg), bucket_size_);
  }

  std::string_view layer_;
  size_t bucket_size_;
};

bool lay(Egg egg, std::string& layer, size_t bucket_size) {
  const auto vacancy = Nests{layer, bucket_size}.find(egg, 0);
  if (vacancy) layer[*vacancy] = egg.fingerprint;
  return vacancy.has_value();
}

/// Takes the place of another egg, which goes to its other bucket, and so on. If that comes to no
/// end, all go back. The choices are drawn from the item and the count, which every copy shares.
bool displace(Egg egg, CuckooState& filter) {
  std::string& layer = filter.layers.back();
  const Nests nests{layer, filter.bucket_size};
  Random choices{egg.home + filter.items};
  if (choices.below(2) == 0) egg = egg.in_other_bucket();
  std::vector<size_t> taken;
  while (taken.size() < filter.max_iterations) {
    taken.push_back(nests.start_of(egg) + choices.below(filter.bucket_size));
    std::swap(egg.fingerprint, layer[taken.back()]);
    egg = egg.in_other_bucket();
    if (lay(egg, layer, filter.bucket_size)) return true;
  }
  for (; !taken.empty(); taken.pop_back()) std::swap(egg.fingerprint, layer[taken.back()]);
  return false;
}

size_t bytes_in_layers(const CuckooState& filter) {
  size_t bytes = 0;
  for (const std::string& layer : filter.layers) bytes += layer.size();
  return bytes;
}

/// The bytes of each of so many layers, if a filter may have this shape.
Result<std::vector<size_t>> layer_sizes(const CuckooState& shape, uint64_t layers) {
  const auto within = [](uint64_t number, uint64_t most) { return number > 0 && number <= most; };
  bool sound = std::has_single_bit(shape.buckets) && shape.buckets <= kMaxSketchBytes &&
               within(shape.bucket_size, Cuckoo::kMaxBucketSize) &&
               within(shape.max_iterations, Cuckoo::kMaxIterations) &&
               within(layers, shape.expansion == 0 ? 1 : Cuckoo::kMaxLayers) &&
               shape.expansion <= Cuckoo::kMaxExpansion && std::popcount(shape.expansion) <= 1;
  std::vector<size_t> sizes;
  for (size_t total = 0; sound && sizes.size() < layers; sound = total <= kMaxSketchBytes) {
    total += sizes.emplace_back(sizes.empty() ? shape.buckets * shape.bucket_size
                                              : sizes.back() * shape.expansion);
  }
  if (!sound) return fail("a cuckoo filter has impossible dimensions");
  return sizes;
}

}  // namespace

Result<Cuckoo> Cuckoo::create(CuckooState shape, uint64_t layers) {
  for (const size_t size : TRY(layer_sizes(shape, layers))) shape.layers.emplace_back(size, '\0');
  return Cuckoo{std::move(shape)};
}

Result<Cuckoo> Cuckoo::restore(CuckooState state) {
  const std::vector<size_t> sizes = TRY(layer_sizes(state, state.layers.size()));
  if (!std::ranges::equal(sizes, state.layers, {}, {}, std::ranges::size)) {
    return fail("a cuckoo filter has a layer of the wrong size");
  }
  return Cuckoo{std::move(state)};
}

uint64_t Cuckoo::count(std::string_view item) const {
  const Egg egg = Egg::of(item);
  uint64_t total = 0;
  for (const std::string& layer : state_.layers) {
    total += Nests{layer, state_.bucket_size}.count(egg);
  }
  return total;
}

bool Cuckoo::add(std::string_view item) {
  const Egg egg = Egg::of(item);
  const auto lay_in = [&](std::string& layer) { return lay(egg, layer, state_.bucket_size); };
  const bool added = std::any_of(state_.layers.rbegin(), state_.layers.rend(), lay_in) ||
                     displace(egg, state_) || (grow() && lay_in(state_.layers.back()));
  if (added) ++state_.items;
  return added;
}

bool Cuckoo::grow() {
  if (state_.layers.size() >= kMaxGrownLayers) return false;
  const auto sizes = layer_sizes(state_, state_.layers.size() + 1);
  if (sizes) state_.layers.emplace_back(sizes->back(), '\0');
  return sizes.ok();
}

bool Cuckoo::erase(std::string_view item) {
  const Egg egg = Egg::of(item);
  // Largest first: two items that look alike there look alike in every smaller layer too.
  for (auto layer = state_.layers.rbegin(); layer != state_.layers.rend(); ++layer) {
    if (const auto place = Nests{*layer, state_.bucket_size}.find(egg, egg.fingerprint)) {
      (*layer)[*place] = 0;
      state_.items -= state_.items > 0 ? 1 : 0;
      ++state_.deletions;
      return true;
    }
  }
  return false;
}

void Cuckoo::compact() {
  std::vector<std::string>& layers = state_.layers;
  for (size_t from = layers.size() - 1; from > 0; --from) {
    for (size_t at = 0; at < layers[from].size(); ++at) {
      char& fingerprint = layers[from][at];
      for (size_t to = 0; to < from && fingerprint != 0; ++to) {
        if (lay({at / state_.bucket_size, fingerprint}, layers[to], state_.bucket_size)) {
          fingerprint = 0;
        }
      }
    }
    const bool is_empty = layers[from].find_first_not_of('\0') == std::string::npos;
    if (is_empty && from + 1 == layers.size()) layers.pop_back();
  }
  state_.deletions = 0;
}

std::string_view Cuckoo::bytes_from(uint64_t offset) const {
  for (const std::string_view layer : state_.layers) {
    if (offset < layer.size()) return layer.substr(offset);
    offset -= layer.size();
  }
  return {};
}

bool Cuckoo::overwrite(uint64_t offset, std::string_view bytes) {
  const std::string_view room = bytes_from(offset);
  if (bytes.empty() || bytes.size() > room.size()) return false;
  std::ranges::copy(bytes, const_cast<char*>(room.data()));
  return true;
}

size_t Cuckoo::memory_usage() const {
  return sizeof *this + state_.layers.size() * sizeof(std::string) + bytes_in_layers(state_);
}

}  // namespace picket::node
