// The rows of cuckoo filters, count-min sketches, Top-K lists and t-digests. Each has Redis's form.
#include <bit>
#include <cmath>

#include "node/rdb/module.hpp"
#include "node/store/traits.hpp"
#include "node/store/types/count_min.hpp"
#include "node/store/types/cuckoo.hpp"
#include "node/store/types/t_digest.hpp"
#include "node/store/types/top_k.hpp"

namespace picket::node {
namespace {

template <class Cell>
std::string_view bytes_of_cells(const std::vector<Cell>& cells) {
  return {reinterpret_cast<const char*>(cells.data()), cells.size() * sizeof(Cell)};
}

template <class Cell>
Status read_cells(rdb::ModuleReader& fields, Loading& from, std::vector<Cell>& cells) {
  const std::string_view bytes = TRY(fields.string(from.first));
  if (bytes.size() % sizeof(Cell) != 0) return fail("a sketch ends inside a counter");
  cells.resize(bytes.size() / sizeof(Cell));
  std::ranges::copy(bytes, reinterpret_cast<char*>(cells.data()));
  return {};
}

void write_numbers(rdb::Output& out, std::initializer_list<uint64_t> numbers) {
  for (const uint64_t number : numbers) write_module_number(out, number);
}

Status read_numbers(rdb::ModuleReader& fields, std::initializer_list<uint64_t*> numbers) {
  for (uint64_t* number : numbers) *number = TRY(fields.number());
  return {};
}

/// As Saving::write_string(), for a module's field.
bool write_field(Saving& saving, rdb::Output& out, std::string_view bytes) {
  if (saving.bytes_done == 0) out.fixed(rdb::ModuleField::String);
  return saving.write_string(out, bytes);
}

bool end_fields(rdb::Output& out) {
  out.fixed(rdb::ModuleField::End);
  return true;
}

template <class T>
Result<EntryPtr> entry_of_sketch(Loading& from, rdb::ModuleReader& fields, auto state) {
  TRY(fields.end());
  T sketch = TRY(T::restore(std::move(state)));
  return from.entry_for(std::move(sketch));
}

template <class T>
Difference compare_sketches(const Entry& first, const Entry& second, UnixMillis) {
  return value_unless(first.as<T>().state() == second.as<T>().state());
}

// Cuckoo filters.

constexpr uint64_t kCuckooModule = rdb::module_id("MBbloomCF", 4);

bool save_cuckoo(const Entry& entry, Saving& saving, rdb::Output& out) {
  const CuckooState& filter = entry.as<Cuckoo>().state();
  if (saving.begins()) {
    out.length(kCuckooModule);
    write_numbers(out, {filter.layers.size(), filter.buckets, filter.items, filter.deletions,
                        filter.bucket_size, filter.max_iterations, filter.expansion});
  }
  const std::string& layer = filter.layers[saving.cursor];
  if (saving.bytes_done == 0) write_module_number(out, layer.size() / filter.bucket_size);
  return write_field(saving, out, layer) && ++saving.cursor == filter.layers.size() &&
         end_fields(out);
}

Result<EntryPtr> load_cuckoo(Loading& from) {
  rdb::ModuleReader fields{from.in, "a cuckoo filter"};
  CuckooState filter;
  uint64_t layers = 0;
  TRY(read_numbers(fields, {&layers, &filter.buckets, &filter.items, &filter.deletions,
                            &filter.bucket_size, &filter.max_iterations, &filter.expansion}));
  if (layers > Cuckoo::kMaxLayers) return fail("a cuckoo filter has too many layers");
  while (filter.layers.size() < layers) {
    TRY(fields.number());  // Its buckets, which its size tells.
    filter.layers.emplace_back(TRY(fields.string(from.first)));
  }
  return entry_of_sketch<Cuckoo>(from, fields, std::move(filter));
}

void outline_cuckoo(const Entry& entry, Digest& digest) {
  const CuckooState& filter = entry.as<Cuckoo>().state();
  add_outline(entry, digest, filter.layers.size(), filter.items, filter.deletions,
              filter.bucket_size, filter.max_iterations, filter.expansion);
}

NextPlace digest_cuckoo(const Entry& entry, DigestPlace at, Digest& digest) {
  const std::vector<std::string>& layers = entry.as<Cuckoo>().state().layers;
  for (; at.section < layers.size(); at = {.section = at.section + 1}) {
    if (NextPlace next = digest_bytes(layers[at.section], at, digest)) return next;
  }
  return std::nullopt;
}

// Count-min sketches.

constexpr uint64_t kCountMinModule = rdb::module_id("CMSk-TYPE", 0);

bool save_count_min(const Entry& entry, Saving& saving, rdb::Output& out) {
  const CountMinState& sketch = entry.as<CountMin>().state();
  if (saving.begins()) {
    out.length(kCountMinModule);
    write_numbers(out, {sketch.width, sketch.depth, sketch.total});
  }
  return write_field(saving, out, bytes_of_cells(sketch.counters)) && end_fields(out);
}

Result<EntryPtr> load_count_min(Loading& from) {
  rdb::ModuleReader fields{from.in, "a count-min sketch"};
  CountMinState sketch;
  TRY(read_numbers(fields, {&sketch.width, &sketch.depth, &sketch.total}));
  TRY(read_cells(fields, from, sketch.counters));
  return entry_of_sketch<CountMin>(from, fields, std::move(sketch));
}

void outline_count_min(const Entry& entry, Digest& digest) {
  const CountMinState& sketch = entry.as<CountMin>().state();
  add_outline(entry, digest, sketch.width, sketch.depth, sketch.total);
}

NextPlace digest_count_min(const Entry& entry, DigestPlace at, Digest& digest) {
  return digest_bytes(bytes_of_cells(entry.as<CountMin>().state().counters), std::move(at), digest);
}

// Top-K lists.

constexpr uint64_t kTopKModule = rdb::module_id("TopK-TYPE", 0);

/// Redis saves its heap as it lies in memory, and each item after that, with a zero at its end.
struct SavedLeader {
  uint32_t fingerprint;
  uint32_t length;
  /// A pointer, which means nothing in a file. The first holds TopKState::chance.
  uint64_t spare;
  uint32_t count;
  uint32_t padding;
};

void write_heap(const TopKState& list, rdb::Output& out) {
  std::vector<SavedLeader> heap;
  for (const TopK::Leader& leader : list.leaders) {
    heap.push_back({leader.fingerprint, static_cast<uint32_t>(leader.item.size()),
                    heap.empty() ? list.chance : 0, leader.count, 0});
  }
  out.fixed(rdb::ModuleField::String);
  out.string(bytes_of_cells(heap));
}

/// The cursor is 0 in the buckets, and then one more than the next leader's place.
bool save_top_k(const Entry& entry, Saving& saving, rdb::Output& out) {
  const TopKState& list = entry.as<TopK>().state();
  if (saving.begins()) {
    out.length(kTopKModule);
    write_numbers(out, {list.leaders.size(), list.width, list.depth});
    write_module_real(out, list.decay);
  }
  if (saving.cursor == 0) {
    if (!write_field(saving, out, bytes_of_cells(list.buckets))) return false;
    write_heap(list, out);
    saving.cursor = 1;
  }
  for (const size_t full = out.size() + Saving::kStepBytes; out.size() < full; ++saving.cursor) {
    if (saving.cursor > list.leaders.size()) return end_fields(out);
    const std::string& item = list.leaders[saving.cursor - 1].item;
    if (!write_field(saving, out, {item.c_str(), item.size() + 1})) break;
  }
  return false;
}

Result<EntryPtr> load_top_k(Loading& from) {
  rdb::ModuleReader fields{from.in, "a Top-K list"};
  TopKState list;
  uint64_t k = 0;
  TRY(read_numbers(fields, {&k, &list.width, &list.depth}));
  list.decay = TRY(fields.real());
  TRY(read_cells(fields, from, list.buckets));
  std::vector<SavedLeader> heap;
  TRY(read_cells(fields, from, heap));
  if (heap.size() != k || k == 0) return fail("a Top-K list has a heap of the wrong size");
  list.chance = heap.front().spare;
  for (const SavedLeader& saved : heap) {
    std::string_view item = TRY(fields.string(from.first));
    if (!item.ends_with('\0')) return fail("an item of a Top-K list has no end");
    item.remove_suffix(1);
    list.leaders.push_back({{saved.fingerprint, saved.count}, std::string{item}});
  }
  return entry_of_sketch<TopK>(from, fields, std::move(list));
}

void outline_top_k(const Entry& entry, Digest& digest) {
  const TopKState& list = entry.as<TopK>().state();
  add_outline(entry, digest, list.leaders.size(), list.width, list.depth,
              std::bit_cast<uint64_t>(list.decay), list.chance);
}

NextPlace digest_top_k(const Entry& entry, DigestPlace at, Digest& digest) {
  const TopKState& list = entry.as<TopK>().state();
  if (at.section == 0) {
    if (NextPlace next = digest_bytes(bytes_of_cells(list.buckets), at, digest)) return next;
    at = {.section = 1};
  }
  while (at.index < list.leaders.size()) {
    const TopK::Leader& leader = list.leaders[at.index];
    if (!digest.add(at.section, at.index++, leader.count, leader.item)) return at;
  }
  return std::nullopt;
}

// t-digests.

constexpr uint64_t kTDigestModule = rdb::module_id("TDIS-TYPE", 0);

/// Every centroid is saved as a merged one: first all the means, and then all the weights.
bool save_t_digest(const Entry& entry, Saving& saving, rdb::Output& out) {
  const auto& digest = entry.as<TDigest>();
  const TDigestState& state = digest.state();
  const size_t count = state.centroids.size();
  if (saving.begins()) {
    out.length(kTDigestModule);
    for (const double real : {static_cast<double>(state.compression), state.min, state.max}) {
      write_module_real(out, real);
    }
    write_numbers(out, {digest.capacity(), count, 0, state.compressions});
    write_module_real(out, static_cast<double>(digest.weight()));
    write_module_real(out, 0);
  }
  for (const size_t full = out.size() + Saving::kStepBytes; out.size() < full; ++saving.cursor) {
    if (saving.cursor == 2 * count) return end_fields(out);
    const auto& [mean, weight] = state.centroids[saving.cursor % count];
    write_module_real(out, saving.cursor < count ? mean : static_cast<double>(weight));
  }
  return false;
}

Result<uint64_t> read_whole_real(rdb::ModuleReader& fields) {
  const double real = TRY(fields.real());
  if (!(real >= 0 && real <= static_cast<double>(TDigest::kMaxWeight)) ||
      real != std::trunc(real)) {
    return fail("a t-digest has a weight that is no count");
  }
  return static_cast<uint64_t>(real);
}

Result<EntryPtr> load_t_digest(Loading& from) {
  rdb::ModuleReader fields{from.in, "a t-digest"};
  TDigestState state;
  state.compression = TRY(read_whole_real(fields));
  state.min = TRY(fields.real());
  state.max = TRY(fields.real());
  uint64_t capacity = 0;
  uint64_t merged = 0;
  uint64_t unmerged = 0;
  TRY(read_numbers(fields, {&capacity, &merged, &unmerged, &state.compressions}));
  if (unmerged != 0) return fail("a t-digest was saved without its newest observations");
  // The merged and the unmerged weight, which the centroids tell.
  TRY(fields.real());
  TRY(fields.real());
  while (state.centroids.size() < merged) state.centroids.emplace_back().mean = TRY(fields.real());
  for (TDigest::Centroid& centroid : state.centroids) {
    centroid.weight = TRY(read_whole_real(fields));
  }
  return entry_of_sketch<TDigest>(from, fields, std::move(state));
}

void outline_t_digest(const Entry& entry, Digest& digest) {
  const TDigestState& state = entry.as<TDigest>().state();
  add_outline(entry, digest, state.compression, state.compressions, state.centroids.size(),
              std::bit_cast<uint64_t>(state.min), std::bit_cast<uint64_t>(state.max));
}

NextPlace digest_t_digest(const Entry& entry, DigestPlace at, Digest& digest) {
  return digest_bytes(bytes_of_cells(entry.as<TDigest>().state().centroids), std::move(at), digest);
}

}  // namespace

constinit const TypeTraits traits::kCuckoo{
    .name = "MBbloomCF",
    .tag = always<rdb::Tag::Module>,
    .save_aux = no_aux,
    .save = save_cuckoo,
    .loads = is_module<kCuckooModule>,
    .load = load_cuckoo,
    .outline = outline_cuckoo,
    .digest = digest_cuckoo,
    .digest_member = nullptr,
    .compare = compare_sketches<Cuckoo>,
    .in_parts = nullptr,
};

constinit const TypeTraits traits::kCountMin{
    .name = "CMSk-TYPE",
    .tag = always<rdb::Tag::Module>,
    .save_aux = no_aux,
    .save = save_count_min,
    .loads = is_module<kCountMinModule>,
    .load = load_count_min,
    .outline = outline_count_min,
    .digest = digest_count_min,
    .digest_member = nullptr,
    .compare = compare_sketches<CountMin>,
    .in_parts = nullptr,
};

constinit const TypeTraits traits::kTopK{
    .name = "TopK-TYPE",
    .tag = always<rdb::Tag::Module>,
    .save_aux = no_aux,
    .save = save_top_k,
    .loads = is_module<kTopKModule>,
    .load = load_top_k,
    .outline = outline_top_k,
    .digest = digest_top_k,
    .digest_member = nullptr,
    .compare = compare_sketches<TopK>,
    .in_parts = nullptr,
};

constinit const TypeTraits traits::kTDigest{
    .name = "TDIS-TYPE",
    .tag = always<rdb::Tag::Module>,
    .save_aux = no_aux,
    .save = save_t_digest,
    .loads = is_module<kTDigestModule>,
    .load = load_t_digest,
    .outline = outline_t_digest,
    .digest = digest_t_digest,
    .digest_member = nullptr,
    .compare = compare_sketches<TDigest>,
    .in_parts = nullptr,
};

}  // namespace picket::node
