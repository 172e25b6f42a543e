#include "node/store/traits.hpp"
#include "node/store/traits/growing_command.hpp"
#include "node/store/types/hyperloglog.hpp"

namespace picket::node {
namespace {

bool save_string(const Entry& entry, Saving& saving, rdb::Output& out) {
  return saving.write_string(out, entry.string());
}

bool is_string_form(Form form) { return form.tag == rdb::Tag::String; }

Result<EntryPtr> load_string(Loading& from) {
  return Entry::make(from.key, TRY(from.in.string(from.first)), from.deadline);
}

bool copy_string_part(const Entry& entry, uint64_t& position, resp::Writer out) {
  const std::string_view part = entry.string().substr(position, kPartBytes);
  out.bulks({"APPEND", entry.key(), part});
  position += part.size();
  return position == entry.string().size();
}

CopyInParts::Change string_change(const catalog::Command& command) {
  return command.name == "append" ? CopyInParts::Change::Ahead : CopyInParts::Change::Unknown;
}

constexpr CopyInParts kStringInParts{
    .next = copy_string_part, .change_by = string_change, .member = nullptr};

/// A HyperLogLog has two forms, and caches its count.
bool same_strings(std::string_view first, std::string_view second) {
  if (first == second) return true;
  if (!hll::check(first) || !hll::check(second)) return false;
  hll::Registers of_first{};
  hll::Registers of_second{};
  hll::merge_into(of_first, first);
  hll::merge_into(of_second, second);
  return of_first == of_second;
}

Difference compare_strings(const Entry& first, const Entry& second, UnixMillis) {
  return value_unless(same_strings(first.string(), second.string()));
}

bool is_counter(std::string_view string) {
  return string.starts_with("HYLL") && hll::check(string).ok();
}

/// A HyperLogLog counts by its registers: when it turns dense depends on each node's settings.
void digest_counter(std::string_view counter, Digest& digest) {
  constexpr uint64_t kDecodingWork = 200;
  hll::Registers registers{};
  hll::merge_into(registers, counter);
  digest.charge(kDecodingWork);
  digest.add(std::string_view{reinterpret_cast<const char*>(registers.data()), registers.size()},
             hll::cached_count(counter).value_or(-1));
}

void outline_string(const Entry& entry, Digest& digest) {
  add_outline(entry, digest, is_counter(entry.string()) ? 0 : entry.string().size());
}

NextPlace digest_string(const Entry& entry, DigestPlace at, Digest& digest) {
  if (!is_counter(entry.string())) return digest_bytes(entry.string(), std::move(at), digest);
  digest_counter(entry.string(), digest);
  return std::nullopt;
}

}  // namespace

constinit const TypeTraits traits::kString{
    .name = "string",
    .tag = always<rdb::Tag::String>,
    .save_aux = no_aux,
    .save = save_string,
    .loads = is_string_form,
    .load = load_string,
    .outline = outline_string,
    .digest = digest_string,
    .digest_member = nullptr,
    .compare = compare_strings,
    .in_parts = &kStringInParts,
};

}  // namespace picket::node
