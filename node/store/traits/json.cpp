#include <bit>

#include "node/rdb/module.hpp"
#include "node/store/traits.hpp"
#include "node/store/types/json/document.hpp"
#include "node/store/types/json/text.hpp"

namespace picket::node {
namespace {

/// Redis's own form, whose one field is the text.
constexpr uint64_t kJsonModule = rdb::module_id("ReJSON-RL", 3);

bool save_json(const Entry& entry, Saving& saving, rdb::Output& out) {
  const auto& document = entry.as<json::Document>();
  const bool begins = saving.begins();
  json::Walk walk{document.root(), begins ? "" : std::any_cast<std::string&>(saving.place)};
  Buffer text;
  json::Printer printer{text};
  while (!walk.done() && text.size() < Saving::kStepBytes) printer.print_next(walk);

  if (begins) {
    out.length(kJsonModule);
    out.fixed(rdb::ModuleField::String);
  }
  if (begins && walk.done()) {
    out.string(text.view());
  } else {
    if (begins) out.length(document.weight().text);
    out.raw(text.view());
  }
  saving.cursor += text.size();
  if (!walk.done()) {
    saving.place = walk.place();
    return false;
  }
  INVARIANT(saving.cursor == document.weight().text);
  out.fixed(rdb::ModuleField::End);
  return true;
}

Result<EntryPtr> load_json(Loading& from) {
  rdb::ModuleReader fields{from.in, "a JSON document"};
  Result<json::Value> root = json::parse(TRY(fields.string(from.first)));
  constexpr std::string_view kCode = "ERR ";
  if (!root) return fail(root.message().substr(kCode.size()));
  TRY(fields.end());
  return from.entry_for(json::Document{root.take()});
}

Difference compare_json(const Entry& first, const Entry& second, UnixMillis) {
  uint64_t work = 0;
  return value_unless(equal(first.as<json::Document>().root(), second.as<json::Document>().root(),
                            json::Numbers::ByKindAndValue, work));
}

/// With its kind, all that there is to a value but a string's bytes and a container's children.
uint64_t json_essence(const json::Value& value) {
  if (value.is(json::Kind::Boolean)) return value.boolean() ? 1 : 0;
  if (value.is(json::Kind::Integer)) return static_cast<uint64_t>(value.integer());
  return value.is(json::Kind::Real) ? std::bit_cast<uint64_t>(value.real()) : value.size();
}

NextPlace digest_json(const Entry& entry, DigestPlace at, Digest& digest) {
  json::Walk walk{entry.as<json::Document>().root(), at.name};
  for (bool more = true; more && !walk.done(); walk.advance()) {
    const json::Value& value = walk.value();
    more = digest.add(at.index++, walk.name(), static_cast<uint64_t>(value.kind()),
                      json_essence(value),
                      value.is(json::Kind::String) ? value.string() : std::string_view{});
  }
  if (walk.done()) return std::nullopt;
  at.name = walk.place();
  return at;
}

void outline_json(const Entry& entry, Digest& digest) {
  const json::Weight& weight = entry.as<json::Document>().weight();
  add_outline(entry, digest, weight.values, weight.text);
}

}  // namespace

constinit const TypeTraits traits::kJson{
    .name = "ReJSON-RL",
    .tag = always<rdb::Tag::Module>,
    .save_aux = no_aux,
    .save = save_json,
    .loads = is_module<kJsonModule>,
    .load = load_json,
    .outline = outline_json,
    .digest = digest_json,
    .digest_member = nullptr,
    .compare = compare_json,
    .in_parts = nullptr,
};

}  // namespace picket::node
