#include "node/store/types/bloom.hpp"

#include "node/rdb/module.hpp"
#include "node/store/traits.hpp"

namespace picket::node {
namespace {

constexpr uint64_t kBloomModule = rdb::module_id("picket-bf", 1);
/// Only loaded. Picket has the same hashes and the same order of bits.
constexpr uint64_t kRedisBloomModule = rdb::module_id("MBbloom--", 4);

bool save_bloom(const Entry& entry, Saving& saving, rdb::Output& out) {
  const auto& bloom = entry.as<Bloom>();
  if (saving.begins()) {
    out.length(kBloomModule);
    write_module_number(out, bloom.expansion());
    write_module_number(out, bloom.layers().size());
  }
  const Bloom::Layer& layer = bloom.layers()[saving.cursor];
  if (saving.bytes_done == 0) {
    write_module_number(out, layer.capacity);
    write_module_number(out, layer.items);
    write_module_number(out, layer.hashes);
    write_module_real(out, layer.error_rate);
    out.fixed(rdb::ModuleField::String);
  }
  if (!saving.write_string(out, layer.bits) || ++saving.cursor < bloom.layers().size())
    return false;
  out.fixed(rdb::ModuleField::End);
  return true;
}

bool is_bloom_form(Form form) {
  return form.module == kBloomModule || form.module == kRedisBloomModule;
}

/// The expansion, and the number of layers.
Result<std::pair<uint64_t, uint64_t>> read_redis_bloom_head(rdb::ModuleReader& fields) {
  constexpr uint64_t kLongHashes = 4;
  constexpr uint64_t kNonScaling = 8;
  TRY(fields.number());  // The items, which the layers tell.
  const uint64_t count = TRY(fields.number());
  const uint64_t options = TRY(fields.number());
  const uint64_t expansion = TRY(fields.number());
  if ((options & kLongHashes) == 0) {
    return fail("Picket does not support its type, MBbloom-- with hashes of 32 bits");
  }
  return std::pair{(options & kNonScaling) != 0 ? 0 : expansion, count};
}

Status read_redis_bloom_layer(rdb::ModuleReader& fields, Loading& from, Bloom::Layer& layer) {
  layer.capacity = TRY(fields.number());
  layer.error_rate = TRY(fields.real());
  layer.hashes = std::min<uint64_t>(TRY(fields.number()), UINT32_MAX);
  TRY(fields.real());  // The bits for each item.
  const uint64_t bits = TRY(fields.number());
  const uint64_t power = TRY(fields.number());
  layer.bits = TRY(fields.string(from.first));
  layer.items = TRY(fields.number());
  const uint64_t used = power == 0 ? bits : uint64_t{1} << std::min<uint64_t>(power, 63);
  if (used != 8 * layer.bits.size()) {
    return fail("Picket does not support its type, MBbloom-- with unused bits");
  }
  return {};
}

Result<std::pair<uint64_t, uint64_t>> read_bloom_head(rdb::ModuleReader& fields) {
  const uint64_t expansion = TRY(fields.number());
  const uint64_t count = TRY(fields.number());
  return std::pair{expansion, count};
}

Status read_bloom_layer(rdb::ModuleReader& fields, Loading& from, Bloom::Layer& layer) {
  layer.capacity = TRY(fields.number());
  layer.items = TRY(fields.number());
  layer.hashes = std::min<uint64_t>(TRY(fields.number()), UINT32_MAX);
  layer.error_rate = TRY(fields.real());
  layer.bits = TRY(fields.string(from.first));
  return {};
}

Result<EntryPtr> load_bloom(Loading& from) {
  rdb::ModuleReader fields{from.in, "a Bloom filter"};
  const bool is_own = from.module == kBloomModule;
  const auto [expansion, count] = TRY((is_own ? read_bloom_head : read_redis_bloom_head)(fields));
  if (count > Bloom::kMaxLayers) return fail("a Bloom filter has too many layers");
  std::vector<Bloom::Layer> layers(count);
  for (Bloom::Layer& layer : layers) {
    TRY((is_own ? read_bloom_layer : read_redis_bloom_layer)(fields, from, layer));
  }
  TRY(fields.end());
  const auto bloom =
      TRY(Bloom::restore(std::min<uint64_t>(expansion, UINT32_MAX), std::move(layers)));
  return from.entry_for(std::move(*bloom));
}

Difference compare_blooms(const Entry& first, const Entry& second, UnixMillis) {
  const auto& one = first.as<Bloom>();
  const auto& other = second.as<Bloom>();
  return value_unless(one.expansion() == other.expansion() &&
                      std::ranges::equal(one.layers(), other.layers()));
}

void outline_bloom(const Entry& entry, Digest& digest) {
  add_outline(entry, digest, entry.as<Bloom>().expansion(), entry.as<Bloom>().layers().size());
}

NextPlace digest_bloom(const Entry& entry, DigestPlace at, Digest& digest) {
  const auto& bloom = entry.as<Bloom>();
  for (; at.section < bloom.layers().size(); at = {.section = at.section + 1}) {
    const Bloom::Layer& layer = bloom.layers()[at.section];
    if (at.index == 0) digest.add(at.section, layer.capacity, layer.items, layer.hashes);
    if (NextPlace next = digest_bytes(layer.bits, at, digest)) return next;
  }
  return std::nullopt;
}

}  // namespace

constinit const TypeTraits traits::kBloom{
    .name = "MBbloom--",
    .tag = always<rdb::Tag::Module>,
    .save_aux = no_aux,
    .save = save_bloom,
    .loads = is_bloom_form,
    .load = load_bloom,
    .outline = outline_bloom,
    .digest = digest_bloom,
    .digest_member = nullptr,
    .compare = compare_blooms,
    .in_parts = nullptr,
};

}  // namespace picket::node
