#include "node/store/types/bloom.hpp"

#include "node/rdb/module.hpp"
#include "node/store/traits.hpp"

namespace picket::node {
namespace {

constexpr uint64_t kBloomModule = rdb::module_id("picket-bf", 1);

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
    out.fixed(rdb::ModuleField::Double);
    out.fixed(layer.error_rate);
    out.fixed(rdb::ModuleField::String);
  }
  if (!saving.write_string(out, layer.bits) || ++saving.cursor < bloom.layers().size())
    return false;
  out.fixed(rdb::ModuleField::End);
  return true;
}

bool is_bloom_form(Form form) { return form.module == kBloomModule; }

Result<EntryPtr> load_bloom(Loading& from) {
  rdb::ModuleReader fields{from.in, "a Bloom filter"};
  const uint64_t expansion = TRY(fields.number());
  const uint64_t count = TRY(fields.number());
  if (count > Bloom::kMaxLayers) return fail("a Bloom filter has too many layers");
  std::vector<Bloom::Layer> layers(count);
  for (Bloom::Layer& layer : layers) {
    layer.capacity = TRY(fields.number());
    layer.items = TRY(fields.number());
    layer.hashes = std::min<uint64_t>(TRY(fields.number()), UINT32_MAX);
    layer.error_rate = TRY(fields.real());
    layer.bits = TRY(fields.string(from.first));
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
