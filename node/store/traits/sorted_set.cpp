#include "node/store/types/sorted_set.hpp"

#include <bit>
#include <cmath>

#include "common/base/numbers.hpp"
#include "node/store/traits.hpp"
#include "node/store/traits/growing_command.hpp"

namespace picket::node {
namespace {

bool save_sorted_set(const Entry& entry, Saving& saving, rdb::Output& out) {
  constexpr size_t kBatch = 64;
  const auto& set = entry.as<SortedSet>();
  if (saving.begins()) out.length(set.size());
  const size_t stop = out.size() + Saving::kStepBytes;
  // From the highest down, so that a loader only ever inserts at the head of its skip list.
  while (saving.cursor < set.size() && out.size() < stop) {
    const size_t count = std::min(kBatch, set.size() - saving.cursor);
    saving.cursor += count;
    set.walk(set.size() - saving.cursor, count, Direction::Backward, [&](const Scored& scored) {
      out.string(scored.member);
      out.fixed(scored.score);
    });
  }
  return saving.cursor == set.size();
}

bool is_sorted_set_form(Form form) {
  using enum rdb::Tag;
  return form.is_one_of({SortedSet, SortedSetWithTextScores, SortedSetZiplist, SortedSetListpack});
}

Status add_member(SortedSet& set, std::string_view member, std::optional<double> score,
                  const ContainerLimits& limits) {
  if (!score || std::isnan(*score)) return fail("a score is not a number");
  if (!set.set(member, *score, limits)) return fail("a sorted set has a member twice");
  return {};
}

Result<double> read_text_score(rdb::Input& in) {
  const auto length = TRY(in.fixed<uint8_t>());
  if (length == 255) return -HUGE_VAL;
  if (length == 254) return HUGE_VAL;
  if (length == 253) return NAN;
  return to_double(TRY(in.raw(length))).value_or(NAN);
}

Result<EntryPtr> load_packed_sorted_set(Loading& from, rdb::Packing packing) {
  const Args elements = TRY(from.unpack(packing, 2));
  SortedSet set;
  set.reserve(elements.size() / 2, from.limits);
  for (size_t end = elements.size(); end > 0; end -= 2) {
    TRY(add_member(set, elements[end - 2], to_double(elements[end - 1]), from.limits));
  }
  return from.entry_for(std::move(set));
}

Result<EntryPtr> load_sorted_set(Loading& from) {
  using enum rdb::Packing;
  if (from.tag == rdb::Tag::SortedSetZiplist) return load_packed_sorted_set(from, Ziplist);
  if (from.tag == rdb::Tag::SortedSetListpack) return load_packed_sorted_set(from, Listpack);
  rdb::Input& in = from.in;
  const uint64_t count = TRY(in.length());
  SortedSet set;
  set.reserve(count, from.limits);
  for (uint64_t i = 0; i < count; ++i) {
    const std::string_view member = TRY(in.string(from.first));
    const double score =
        TRY(from.tag == rdb::Tag::SortedSet ? in.fixed<double>() : read_text_score(in));
    TRY(add_member(set, member, score, from.limits));
  }
  return from.entry_for(std::move(set));
}

bool copy_sorted_set_part(const Entry& entry, uint64_t& position, resp::Writer out) {
  GrowingCommand command{out, "ZADD", entry.key()};
  return command.fill(entry.as<SortedSet>(), position, [&](const Scored& scored) {
    command.add(NumberText{scored.score});
    command.add(scored.member);
  });
}

CopyInParts::Change sorted_set_change(const catalog::Command& command) {
  const std::string_view name = command.name;
  const bool named = name == "zadd" || name == "zincrby" || name == "zrem" || name == "geoadd";
  return named ? CopyInParts::Change::NamedMembers : CopyInParts::Change::Unknown;
}

void copy_sorted_set_member(const Entry& entry, std::string_view member, resp::Writer out) {
  const std::optional<double> score = entry.as<SortedSet>().score(member);
  score ? out.bulks({"ZADD", entry.key(), NumberText{*score}, member})
        : out.bulks({"ZREM", entry.key(), member});
}

constexpr CopyInParts kSortedSetInParts{
    .next = copy_sorted_set_part, .change_by = sorted_set_change, .member = copy_sorted_set_member};

bool same_sorted_sets(const SortedSet& first, const SortedSet& second) {
  bool same = first.size() == second.size();
  first.for_each([&](const Scored& one) { same = same && second.score(one.member) == one.score; });
  return same;
}

Difference compare_sorted_sets(const Entry& first, const Entry& second, UnixMillis) {
  return value_unless(same_sorted_sets(first.as<SortedSet>(), second.as<SortedSet>()));
}

NextPlace digest_sorted_set(const Entry& entry, DigestPlace at, Digest& digest) {
  const auto& set = entry.as<SortedSet>();
  constexpr size_t kBatch = 32;
  while (at.index < set.size()) {
    const size_t count = std::min(kBatch, set.size() - at.index);
    // Adding zero turns -0 into 0, as a packed set does.
    set.walk(at.index, count, Direction::Forward, [&](const Scored& scored) {
      digest.add(scored.member, std::bit_cast<uint64_t>(scored.score + 0.0));
    });
    at.index += count;
    if (digest.exhausted()) return at;
  }
  return std::nullopt;
}

}  // namespace

constinit const TypeTraits traits::kSortedSet{
    .name = "zset",
    .tag = always<rdb::Tag::SortedSet>,
    .save_aux = no_aux,
    .save = save_sorted_set,
    .loads = is_sorted_set_form,
    .load = load_sorted_set,
    .outline = outline_by_size,
    .digest = digest_sorted_set,
    .digest_member = nullptr,
    .compare = compare_sorted_sets,
    .in_parts = &kSortedSetInParts,
};

}  // namespace picket::node
