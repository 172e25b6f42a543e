// In RDB an array is its number of elements, whether it has had an append, the index of the last
// one if so, and then each element's index, kind and value.
#include "node/store/types/array.hpp"

#include <cmath>

#include "common/base/numbers.hpp"
#include "node/store/traits.hpp"
#include "node/store/traits/growing_command.hpp"

namespace picket::node {
namespace {

/// Redis's four ways to hold an element in memory, which its files repeat.
enum ElementKind : uint8_t { kLongElement, kIntegerElement, kFloatElement, kShortElement };

void save_element(std::string_view value, rdb::Output& out) {
  constexpr size_t kLongestShort = 7;
  constexpr int64_t kIntegerBound = int64_t{1} << 61;
  const auto number = to_integer(value);
  if (number && *number >= -kIntegerBound && *number < kIntegerBound) {
    out.length(kIntegerElement);
    return out.fixed(*number);
  }
  out.length(value.size() <= kLongestShort ? kShortElement : kLongElement);
  out.string(value);
}

Result<std::string_view> load_element(rdb::Input& in, std::string& scratch) {
  switch (TRY(in.length())) {
    case kLongElement:
    case kShortElement:
      return in.string(scratch);
    case kIntegerElement:
      return scratch = NumberText{TRY(in.fixed<int64_t>())}.view();
    case kFloatElement: {
      const auto number = TRY(in.fixed<double>());
      scratch = NumberText{number}.view();
      if (std::isfinite(number) && scratch.find_first_of(".e") == std::string::npos)
        scratch += ".0";
      return scratch;
    }
    default:
      return fail("an array has an element of an unknown kind");
  }
}

/// Visits elements from `position` on until `visit` returns false, and moves `position` past them.
/// Returns whether none is left.
bool walk_array_from(const SparseArray& array, uint64_t& position, SparseArray::Visit visit) {
  array.walk(position, UINT64_MAX, [&](uint64_t index, std::string_view value) {
    position = index + 1;
    return visit(index, value);
  });
  return position >= array.length();
}

bool save_array(const Entry& entry, Saving& saving, rdb::Output& out) {
  const auto& array = entry.as<SparseArray>();
  if (saving.begins()) {
    out.length(array.size());
    out.length(array.cursor != 0 ? 1 : 0);
    if (array.cursor != 0) out.length(array.cursor - 1);
  }
  const size_t stop = out.size() + Saving::kStepBytes;
  return walk_array_from(array, saving.cursor, [&](uint64_t index, std::string_view value) {
    out.length(index);
    save_element(value, out);
    return out.size() < stop;
  });
}

bool is_array_form(Form form) { return form.tag == rdb::Tag::Array; }

Result<uint64_t> load_array_index(rdb::Input& in) {
  const uint64_t index = TRY(in.length());
  if (index > SparseArray::kLastIndex) return fail("an array's index is out of range");
  return index;
}

Result<EntryPtr> load_array(Loading& from) {
  const uint64_t count = TRY(from.in.length());
  SparseArray array;
  if (TRY(from.in.length()) != 0) array.cursor = TRY(load_array_index(from.in)) + 1;
  for (uint64_t i = 0; i < count; ++i) {
    const uint64_t index = TRY(load_array_index(from.in));
    if (!array.set(index, TRY(load_element(from.in, from.first)))) {
      return fail("an array has an index twice");
    }
  }
  return from.entry_for(std::move(array));
}

bool copy_array_part(const Entry& entry, uint64_t& position, resp::Writer out) {
  const auto& array = entry.as<SparseArray>();
  bool complete = false;
  {
    GrowingCommand command{out, "ARMSET", entry.key()};
    complete = walk_array_from(array, position, [&](uint64_t index, std::string_view value) {
      command.add(NumberText{index});
      command.add(value);
      return !command.is_full();
    });
  }
  if (complete) out.bulks({"ARSEEK", entry.key(), NumberText{array.cursor}});
  return complete;
}

CopyInParts::Change array_change(const catalog::Command& command) {
  using enum CopyInParts::Change;
  if (command.name == "arseek") return Ahead;
  return command.name == "armset" || command.name == "ardel" ? NamedMembers : Unknown;
}

void copy_array_element(const Entry& entry, std::string_view word, resp::Writer out) {
  const auto index = to_unsigned(word);
  if (!index || *index > SparseArray::kLastIndex) return;
  const auto value = entry.as<SparseArray>().get(*index);
  value ? out.bulks({"ARMSET", entry.key(), word, *value})
        : out.bulks({"ARDEL", entry.key(), word});
}

constexpr CopyInParts kArrayInParts{
    .next = copy_array_part, .change_by = array_change, .member = copy_array_element};

Difference compare_arrays(const Entry& one, const Entry& another, UnixMillis) {
  const auto& first = one.as<SparseArray>();
  const auto& second = another.as<SparseArray>();
  bool same = first.size() == second.size() && first.cursor == second.cursor;
  first.walk(0, UINT64_MAX, [&](uint64_t index, std::string_view value) {
    return same = same && second.get(index) == value;
  });
  return value_unless(same);
}

void outline_array(const Entry& entry, Digest& digest) {
  const auto& array = entry.as<SparseArray>();
  add_outline(entry, digest, array.size(), array.cursor);
}

NextPlace digest_array(const Entry& entry, DigestPlace at, Digest& digest) {
  const bool complete = walk_array_from(
      entry.as<SparseArray>(), at.index,
      [&](uint64_t index, std::string_view value) { return digest.add(index, value); });
  return complete ? std::nullopt : NextPlace{at};
}

}  // namespace

constinit const TypeTraits traits::kArray{
    .name = "array",
    .tag = always<rdb::Tag::Array>,
    .save_aux = no_aux,
    .save = save_array,
    .loads = is_array_form,
    .load = load_array,
    .outline = outline_array,
    .digest = digest_array,
    .digest_member = nullptr,
    .compare = compare_arrays,
    .in_parts = &kArrayInParts,
};

}  // namespace picket::node
