#include "node/store/types/hash.hpp"

#include "common/base/numbers.hpp"
#include "node/store/traits.hpp"
#include "node/store/traits/growing_command.hpp"

namespace picket::node {
namespace {

/// Redis keeps a field's deadline in 48 bits.
constexpr uint64_t kLatestFieldDeadline = (uint64_t{1} << 48) - 1;

rdb::Tag hash_tag(const Entry& entry, const Saving&) {
  const bool expires = entry.as<Hash>().next_field_deadline() != kNever;
  return expires ? rdb::Tag::HashWithDeadlines : rdb::Tag::Hash;
}

bool save_hash(const Entry& entry, Saving& saving, rdb::Output& out) {
  const auto& hash = entry.as<Hash>();
  const UnixMillis earliest = hash.next_field_deadline();
  if (saving.begins()) {
    if (earliest != kNever) out.fixed(earliest);
    out.length(hash.size());
  }
  const size_t stop = out.size() + Saving::kStepBytes;
  do {
    saving.cursor = hash.scan(saving.cursor, [&](const Hash::Field& field) {
      if (earliest != kNever) {
        out.length(field.deadline == kNever ? 0 : field.deadline - earliest + 1);
      }
      out.string(field.name);
      out.string(field.value);
    });
  } while (saving.cursor != 0 && out.size() < stop);
  return saving.cursor == 0;
}

bool is_hash_form(Form form) {
  using enum rdb::Tag;
  return form.is_one_of({Hash, HashWithDeadlines, ValkeyHashWithDeadlines, HashZipmap, HashZiplist,
                         HashListpack, HashListpackWithDeadlines});
}

Status add_loaded_field(Hash& hash, const Hash::Field& field, const ContainerLimits& limits) {
  if (field.deadline != kNever && static_cast<uint64_t>(field.deadline) > kLatestFieldDeadline) {
    return fail("a field's deadline is out of range");
  }
  if (!hash.set(field, limits)) return fail("a hash has a field twice");
  return {};
}

Result<EntryPtr> load_plain_hash(Loading& from) {
  rdb::Input& in = from.in;
  const bool has_distances = from.tag == rdb::Tag::HashWithDeadlines;
  const uint64_t earliest = has_distances ? TRY(in.fixed<uint64_t>()) : 0;
  const uint64_t count = TRY(in.length());
  Hash hash;
  hash.reserve(count, from.limits);
  for (uint64_t i = 0; i < count; ++i) {
    const uint64_t distance = has_distances ? TRY(in.length()) : 0;
    auto deadline = distance == 0 ? kNever : static_cast<UnixMillis>(earliest + distance - 1);
    const std::string_view name = TRY(in.string(from.first));
    const std::string_view value = TRY(in.string(from.second));
    if (from.tag == rdb::Tag::ValkeyHashWithDeadlines) {
      deadline = TRY(in.fixed<UnixMillis>());
      deadline = deadline == -1 ? kNever : std::min<UnixMillis>(deadline, kLatestFieldDeadline);
    }
    TRY(add_loaded_field(hash, {name, value, deadline}, from.limits));
  }
  return from.entry_for(std::move(hash));
}

Result<EntryPtr> load_packed_hash(Loading& from, rdb::Packing packing, size_t stride) {
  const Args elements = TRY(from.unpack(packing, stride));
  Hash hash;
  hash.reserve(elements.size() / stride, from.limits);
  for (size_t i = 0; i < elements.size(); i += stride) {
    const UnixMillis deadline = stride == 3 ? to_integer(elements[i + 2]).value_or(-1) : 0;
    TRY(add_loaded_field(hash, {elements[i], elements[i + 1], deadline == 0 ? kNever : deadline},
                         from.limits));
  }
  return from.entry_for(std::move(hash));
}

Result<EntryPtr> load_hash(Loading& from) {
  using enum rdb::Packing;
  switch (from.tag) {
    case rdb::Tag::HashZipmap:
      return load_packed_hash(from, Zipmap, 2);
    case rdb::Tag::HashZiplist:
      return load_packed_hash(from, Ziplist, 2);
    case rdb::Tag::HashListpack:
      return load_packed_hash(from, Listpack, 2);
    case rdb::Tag::HashListpackWithDeadlines:
      TRY(from.in.fixed<UnixMillis>());  // The earliest.
      return load_packed_hash(from, Listpack, 3);
    default:
      return load_plain_hash(from);
  }
}

void copy_field_deadline(std::string_view key, const Hash::Field& field, resp::Writer out) {
  if (field.deadline == kNever) return;
  out.bulks({"HPEXPIREAT", key, NumberText{field.deadline}, "FIELDS", "1", field.name});
}

bool copy_hash_part(const Entry& entry, uint64_t& cursor, resp::Writer out) {
  Buffer deadlines;
  bool complete = false;
  {
    GrowingCommand command{out, "HSET", entry.key()};
    complete = command.fill(entry.as<Hash>(), cursor, [&](const Hash::Field& field) {
      command.add(field.name);
      command.add(field.value);
      copy_field_deadline(entry.key(), field, resp::Writer{deadlines});
    });
  }
  out.raw(deadlines.view());
  return complete;
}

CopyInParts::Change hash_change(const catalog::Command& command) {
  const bool named = command.has(catalog::Category::Hash);
  return named ? CopyInParts::Change::NamedMembers : CopyInParts::Change::Unknown;
}

void copy_hash_field(const Entry& entry, std::string_view name, resp::Writer out) {
  const std::optional<Hash::Field> field = entry.as<Hash>().find(name);
  if (!field) return out.bulks({"HDEL", entry.key(), name});
  out.bulks({"HSET", entry.key(), name, field->value});
  copy_field_deadline(entry.key(), *field, out);
}

constexpr CopyInParts kHashInParts{
    .next = copy_hash_part, .change_by = hash_change, .member = copy_hash_field};

Difference compare_hashes(const Entry& one, const Entry& another, UnixMillis horizon) {
  const auto& first = one.as<Hash>();
  const auto& second = another.as<Hash>();
  bool same_values =
      first.size() - first.count_expired(horizon) == second.size() - second.count_expired(horizon);
  bool same_deadlines = true;
  first.for_each([&](const Hash::Field& field) {
    if (field.deadline < horizon) return;
    const std::optional<Hash::Field> other = second.find(field.name);
    same_values = same_values && other && other->value == field.value;
    same_deadlines = same_deadlines && other && other->deadline == field.deadline;
  });
  if (!same_values) return Difference::Value;
  return same_deadlines ? Difference::None : Difference::Deadline;
}

void digest_field(const Hash::Field& field, Digest& digest) {
  digest.name(field.name);
  digest.add(field.name, field.value, field.deadline);
}

NextPlace digest_hash(const Entry& entry, DigestPlace at, Digest& digest) {
  return digest_unordered(entry.as<Hash>(), std::move(at), digest, digest_field);
}

void digest_named_field(const Entry& entry, std::string_view name, Digest& digest) {
  if (const auto field = entry.as<Hash>().find(name)) digest_field(*field, digest);
}

}  // namespace

constinit const TypeTraits traits::kHash{
    .name = "hash",
    .tag = hash_tag,
    .save_aux = no_aux,
    .save = save_hash,
    .loads = is_hash_form,
    .load = load_hash,
    .outline = outline_by_size,
    .digest = digest_hash,
    .digest_member = digest_named_field,
    .compare = compare_hashes,
    .in_parts = &kHashInParts,
};

}  // namespace picket::node
