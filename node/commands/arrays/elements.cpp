// The commands that read and write an array's elements by index or at its cursor. A write is
// replicated with each index spelt out, which lets a move follow it in a large array.
#include <algorithm>

#include "common/catalog/command.hpp"
#include "node/commands/arrays/common.hpp"
#include "node/commands/families.hpp"
#include "node/engine/registry.hpp"

namespace picket::node {
namespace {

Result<std::vector<uint64_t>> parse_array_indexes(Args words, size_t stride = 1) {
  std::vector<uint64_t> indexes;
  for (size_t i = 0; i < words.size(); i += stride) {
    indexes.push_back(TRY(parse_array_index(words[i])));
  }
  return indexes;
}

Result<SparseArray*> open_array(Context& ctx, std::string_view key) {
  TRY(ctx.require_level(topology::FeatureLevel::Redis8));
  return ctx.db.find_or_create<SparseArray>(key);
}

/// Changes single elements of one array, and replicates that as ARMSET or ARDEL.
class ElementChanges {
 public:
  ElementChanges(Context& ctx, std::string_view key, SparseArray& array)
      : ctx_(ctx), key_(key), array_(array) {}

  void set(uint64_t index, std::string_view value) {
    counted_ += array_.set(index, value) ? 1 : 0;
    changes_.emplace_back(NumberText{index}, value);
  }
  void erase(uint64_t index) {
    if (array_.erase(index, index) == 0) return;
    ++counted_;
    changes_.emplace_back(NumberText{index}, std::nullopt);
  }

  void replicate() const {
    if (changes_.empty()) return;
    std::vector<std::string_view> effect{changes_.front().second ? "ARMSET" : "ARDEL", key_};
    for (const auto& [index, value] : changes_) {
      effect.push_back(index);
      if (value) effect.push_back(*value);
    }
    ctx_.replicate_as(effect);
  }

  /// Ends a command that has moved the cursor.
  Status finish_append() const {
    replicate();
    ctx_.replicate_as({"ARSEEK", key_, NumberText{array_.cursor}});
    reply_index(ctx_.reply, array_.cursor - 1);
    return ctx_.changed(ctx_.command.name, key_);
  }
  /// Ends any other.
  Status finish() const {
    replicate();
    ctx_.reply.integer(counted_);
    return changes_.empty() ? Status{} : ctx_.changed(ctx_.command.name, key_);
  }

 private:
  Context& ctx_;
  const std::string_view key_;
  SparseArray& array_;
  std::vector<std::pair<NumberText, std::optional<std::string_view>>> changes_;
  size_t counted_ = 0;  ///< How many indexes were filled or emptied.
};

bool fits_after(uint64_t index, Args values) { return values.size() <= UINT64_MAX - index; }

Status arset(Context& ctx, Args args) {
  uint64_t index = TRY(parse_array_index(args[2]));
  const Args values = args.subspan(3);
  if (!fits_after(index, values)) return fail("ERR array index overflow");
  ElementChanges changes{ctx, args[1], *TRY(open_array(ctx, args[1]))};
  for (const std::string_view value : values) changes.set(index++, value);
  return changes.finish();
}

Status armset(Context& ctx, Args args) {
  if (args.size() % 2 != 0) return wrong_arity(ctx);
  const auto indexes = TRY(parse_array_indexes(args.subspan(2), 2));
  ElementChanges changes{ctx, args[1], *TRY(open_array(ctx, args[1]))};
  for (size_t i = 0; i < indexes.size(); ++i) changes.set(indexes[i], args[3 + 2 * i]);
  return changes.finish();
}

Status ardel(Context& ctx, Args args) {
  const auto indexes = TRY(parse_array_indexes(args.subspan(2)));
  SparseArray* array = TRY(ctx.db.edit<SparseArray>(args[1]));
  if (array == nullptr) {
    ctx.reply.integer(0);
    return {};
  }
  ElementChanges changes{ctx, args[1], *array};
  for (const uint64_t index : indexes) changes.erase(index);
  return changes.finish();
}

Status ardelrange(Context& ctx, Args args) {
  if (args.size() % 2 != 0) return wrong_arity(ctx);
  const auto ends = TRY(parse_array_indexes(args.subspan(2)));
  SparseArray* array = TRY(ctx.db.edit<SparseArray>(args[1]));
  size_t erased = 0;
  for (size_t i = 0; array != nullptr && i < ends.size(); i += 2) {
    const IndexRange range{ends[i], ends[i + 1]};
    erased += array->erase(range.low(), range.high());
  }
  ctx.reply.integer(erased);
  return erased > 0 ? ctx.changed("ardelrange", args[1]) : Status{};
}

Status arinsert(Context& ctx, Args args) {
  SparseArray& array = *TRY(open_array(ctx, args[1]));
  const Args values = args.subspan(2);
  if (!fits_after(array.cursor, values)) return fail("ERR insert index overflow");
  ElementChanges changes{ctx, args[1], array};
  for (const std::string_view value : values) changes.set(array.cursor++, value);
  return changes.finish_append();
}

/// The index before `index`, in an array that is read as a ring.
uint64_t previous_in_ring(const SparseArray& array, uint64_t index) {
  return (index == 0 ? array.length() : index) - 1;
}

/// Whether the array is a ring of another size: a larger one, or a smaller one that has wrapped.
bool needs_new_ring(const SparseArray& array, uint64_t size) {
  const uint64_t length = array.length();
  return length > size || (length < size && array.cursor != 0 && array.cursor < length);
}

/// Keeps the latest elements, up to `size` and up to a gap, and puts them in order from index 0.
void rebuild_ring(SparseArray& array, uint64_t size) {
  const uint64_t length = array.length();
  std::vector<std::string_view> latest;
  for (uint64_t index = previous_in_ring(array, array.cursor) % length;
       latest.size() < std::min(size, length); index = previous_in_ring(array, index)) {
    const auto value = array.get(index);
    if (!value) break;
    latest.push_back(*value);
  }
  SparseArray ring;
  for (auto value = latest.rbegin(); value != latest.rend(); ++value)
    ring.set(ring.cursor++, *value);
  array = std::move(ring);
}

Status arring(Context& ctx, Args args) {
  const int64_t wanted = TRY(parse_integer(args[2], INT64_MIN, INT64_MAX, "ERR invalid size"));
  if (wanted <= 0) return fail("ERR size must be positive");
  const auto size = static_cast<uint64_t>(wanted);
  SparseArray& array = *TRY(open_array(ctx, args[1]));
  const bool rebuilds = needs_new_ring(array, size);
  if (rebuilds) rebuild_ring(array, size);
  ElementChanges changes{ctx, args[1], array};
  for (const std::string_view value : args.subspan(3)) {
    array.cursor %= size;
    changes.set(array.cursor++, value);
  }
  if (!rebuilds) return changes.finish_append();
  reply_index(ctx.reply, array.cursor - 1);
  return ctx.changed("arring", args[1]);
}

Status arseek(Context& ctx, Args args) {
  const uint64_t index = TRY(parse_array_index(args[2], UINT64_MAX));
  SparseArray* array = TRY(ctx.db.edit<SparseArray>(args[1]));
  ctx.reply.integer(array != nullptr);
  if (array == nullptr) return {};
  array->cursor = index;
  return ctx.changed("arseek", args[1]);
}

Status arnext(Context& ctx, Args args) {
  const SparseArray* array = TRY(ctx.db.find<SparseArray>(args[1]));
  const uint64_t next = array != nullptr ? array->cursor : 0;
  next > SparseArray::kLastIndex ? ctx.reply.null() : reply_index(ctx.reply, next);
  return {};
}

Status arlastitems(Context& ctx, Args args) {
  const int64_t wanted = TRY(parse_integer(args[2], INT64_MIN, INT64_MAX, "ERR invalid COUNT"));
  if (wanted > 0 && args.size() > 4) return wrong_arity(ctx);
  const bool latest_first = args.size() == 4;
  if (wanted > 0 && latest_first && !iequals(args[3], "rev")) return syntax_error();
  const SparseArray* array = wanted > 0 ? TRY(ctx.db.find<SparseArray>(args[1])) : nullptr;
  std::vector<uint64_t> indexes(array != nullptr ? std::min<uint64_t>(wanted, array->size()) : 0);
  for (size_t i = 0; i < indexes.size(); ++i) {
    indexes[i] = previous_in_ring(*array, i == 0 ? array->cursor : indexes[i - 1]);
  }
  if (!latest_first) std::ranges::reverse(indexes);
  ctx.reply.array(indexes.size());
  for (const uint64_t index : indexes) reply_element(ctx.reply, array, index);
  return {};
}

Status arget(Context& ctx, Args args) {
  const SparseArray* array = TRY(ctx.db.find<SparseArray>(args[1]));
  reply_element(ctx.reply, array, TRY(parse_array_index(args[2])));
  return {};
}

Status armget(Context& ctx, Args args) {
  const SparseArray* array = TRY(ctx.db.find<SparseArray>(args[1]));
  ctx.reply.array(args.size() - 2);
  for (const std::string_view word : args.subspan(2)) {
    reply_element(ctx.reply, array, TRY(parse_array_index(word)));
  }
  return {};
}

Status argetrange(Context& ctx, Args args) {
  constexpr uint64_t kMaxItems = 1'000'000;
  const auto range = TRY(IndexRange::parse(args[2], args[3]));
  const SparseArray* array = TRY(ctx.db.find<SparseArray>(args[1]));
  const uint64_t count = range.high() - range.low() + 1;
  if (count > kMaxItems) return fail("ERR range exceeds maximum of {} items", kMaxItems);
  ctx.reply.array(count);
  for (uint64_t i = 0; i < count; ++i) {
    reply_element(ctx.reply, array, range.from <= range.to ? range.from + i : range.from - i);
  }
  return {};
}

template <bool kCountsGaps>
Status array_size(Context& ctx, Args args) {
  const SparseArray* array = TRY(ctx.db.find<SparseArray>(args[1]));
  reply_index(ctx.reply, array == nullptr ? 0 : kCountsGaps ? array->length() : array->size());
  return {};
}

/// Redis's slices are Picket's pages.
Status arinfo(Context& ctx, Args args) {
  const bool full = args.size() == 3 && iequals(args[2], "full");
  if (args.size() > 2 && !full) return syntax_error();
  const SparseArray* array = TRY(ctx.db.find<SparseArray>(args[1]));
  if (array == nullptr) return no_such_key();
  const auto whole = [&ctx](std::string_view name, uint64_t number) {
    ctx.reply.bulk(name);
    reply_index(ctx.reply, number);
  };
  const auto mean = [&ctx](std::string_view name, double number) {
    ctx.reply.bulk(name);
    ctx.reply.real(number);
  };
  const size_t pages = array->page_count();
  ctx.reply.map(full ? 12 : 7);
  whole("count", array->size());
  whole("len", array->length());
  whole("next-insert-index", array->cursor > SparseArray::kLastIndex ? 0 : array->cursor);
  whole("slices", pages);
  whole("directory-size", pages);
  whole("super-dir-entries", 0);
  whole("slice-size", SparseArray::kPageSize);
  if (!full) return {};
  whole("dense-slices", 0);
  whole("sparse-slices", pages);
  mean("avg-dense-size", 0);
  mean("avg-dense-fill", 0);
  mean("avg-sparse-size", static_cast<double>(array->size()) / static_cast<double>(pages));
  return {};
}

}  // namespace

void add_array_commands(Registry& registry) {
  registry.add({
      {"arcount", array_size<false>},
      {"ardel", ardel},
      {"ardelrange", ardelrange},
      {"arget", arget},
      {"argetrange", argetrange},
      {"arinfo", arinfo},
      {"arinsert", arinsert},
      {"arlastitems", arlastitems},
      {"arlen", array_size<true>},
      {"armget", armget},
      {"armset", armset},
      {"arnext", arnext},
      {"arring", arring},
      {"arseek", arseek},
      {"arset", arset},
  });
}

}  // namespace picket::node
