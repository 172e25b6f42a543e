#include "node/store/types/set.hpp"

#include "node/store/traits.hpp"
#include "node/store/traits/growing_command.hpp"

namespace picket::node {
namespace {

bool save_set(const Entry& entry, Saving& saving, rdb::Output& out) {
  const auto& set = entry.as<Set>();
  if (saving.begins()) out.length(set.size());
  const size_t stop = out.size() + Saving::kStepBytes;
  do {
    saving.cursor = set.scan(saving.cursor, [&](std::string_view member) { out.string(member); });
  } while (saving.cursor != 0 && out.size() < stop);
  return saving.cursor == 0;
}

bool is_set_form(Form form) {
  return form.is_one_of({rdb::Tag::Set, rdb::Tag::SetIntset, rdb::Tag::SetListpack});
}

Result<EntryPtr> load_set(Loading& from) {
  using enum rdb::Packing;
  const bool packed = from.tag != rdb::Tag::Set;
  Args members;
  if (packed) members = TRY(from.unpack(from.tag == rdb::Tag::SetIntset ? Intset : Listpack));
  const uint64_t count = packed ? members.size() : TRY(from.in.length());
  Set set;
  set.reserve(count, from.limits);
  for (uint64_t i = 0; i < count; ++i) {
    const std::string_view member = packed ? members[i] : TRY(from.in.string(from.first));
    if (!set.add(member, from.limits)) return fail("a set has a member twice");
  }
  return from.entry_for(std::move(set));
}

bool copy_set_part(const Entry& entry, uint64_t& position, resp::Writer out) {
  GrowingCommand command{out, "SADD", entry.key()};
  return command.fill(entry.as<Set>(), position,
                      [&](std::string_view member) { command.add(member); });
}

CopyInParts::Change set_change(const catalog::Command& command) {
  const bool named = command.name == "sadd" || command.name == "srem";
  return named ? CopyInParts::Change::NamedMembers : CopyInParts::Change::Unknown;
}

void copy_set_member(const Entry& entry, std::string_view member, resp::Writer out) {
  out.bulks({entry.as<Set>().contains(member) ? "SADD" : "SREM", entry.key(), member});
}

constexpr CopyInParts kSetInParts{
    .next = copy_set_part, .change_by = set_change, .member = copy_set_member};

bool same_sets(const Set& first, const Set& second) {
  bool same = first.size() == second.size();
  first.for_each([&](std::string_view member) { same = same && second.contains(member); });
  return same;
}

Difference compare_sets(const Entry& first, const Entry& second, UnixMillis) {
  return value_unless(same_sets(first.as<Set>(), second.as<Set>()));
}

void digest_set_member(std::string_view member, Digest& digest) {
  digest.name(member);
  digest.add(member);
}

NextPlace digest_set(const Entry& entry, DigestPlace at, Digest& digest) {
  return digest_unordered(entry.as<Set>(), std::move(at), digest, digest_set_member);
}

void digest_named_member(const Entry& entry, std::string_view member, Digest& digest) {
  if (entry.as<Set>().contains(member)) digest_set_member(member, digest);
}

}  // namespace

constinit const TypeTraits traits::kSet{
    .name = "set",
    .tag = always<rdb::Tag::Set>,
    .save_aux = no_aux,
    .save = save_set,
    .loads = is_set_form,
    .load = load_set,
    .outline = outline_by_size,
    .digest = digest_set,
    .digest_member = digest_named_member,
    .compare = compare_sets,
    .in_parts = &kSetInParts,
};

}  // namespace picket::node
