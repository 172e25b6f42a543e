#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "node/commands/arguments.hpp"
#include "node/commands/overwrite.hpp"
#include "node/commands/scan.hpp"
#include "node/store/table.hpp"
#include "node/store/types/limits.hpp"

/// What the commands of the four containers have in common.
namespace picket::node {

inline ContainerLimits container_limits(const Settings& settings) {
  return {.hash = {settings.hash_max_listpack_entries, settings.hash_max_listpack_value},
          .set = {settings.set_max_listpack_entries, settings.set_max_listpack_value},
          .sorted_set = {settings.zset_max_listpack_entries, settings.zset_max_listpack_value},
          .integer_set_entries = settings.set_max_intset_entries,
          .list_chunk = settings.list_max_listpack_size};
}

/// An absent key is an empty container.
inline size_t size_of(const Object* container) { return container ? container->size() : 0; }

/// Consecutive positions in a list or a sorted set.
struct Slice {
  size_t first = 0;
  size_t count = 0;

  /// From `start` to `stop`, both included and counted from the end if negative.
  static Slice between(int64_t start, int64_t stop, size_t size);
  /// The same positions, counted from the other end.
  [[nodiscard]] Slice mirrored(size_t size) const { return {size - first - count, count}; }
};

/// Sets `flag` if `name` comes next. Returns whether it did.
inline bool take_flag(Options& options, std::string_view name, bool& flag) {
  if (!options.take(name)) return false;
  flag = true;
  return true;
}

/// Any integer that can be negated.
Result<int64_t> parse_signed_count(std::string_view text);
/// What strtod makes of the whole text. Unlike to_double(), it reads an empty one as 0.
std::optional<double> to_lenient_double(std::string_view text);

/// The arguments of LMPOP, ZMPOP and their blocking forms, from the number of keys on.
struct MultiPop {
  Args keys;
  /// Whether it named `front`, such as LEFT, rather than `back`.
  bool from_front = true;
  size_t count = 1;

  static Result<MultiPop> parse(Args words, std::string_view front, std::string_view back);
};

/// Replicates `command key element...` in pieces of an even, bounded number of elements.
void replicate_elements(Context& ctx, std::string_view command, std::string_view key,
                        std::span<const std::string> elements);

/// The same for elements that are about to replace whatever the key holds.
void replicate_replacement(Context& ctx, std::string_view command, std::string_view key,
                           std::span<const std::string> elements);

/// Ends a command such as SUNIONSTORE: `key` gets the result, or goes if that is empty.
template <class T>
Status store_result(Context& ctx, std::string_view key, std::unique_ptr<T> result,
                    uint32_t event_class, std::string_view event) {
  ctx.reply.integer(result->size());
  if (result->size() == 0) {
    if (ctx.db.erase(key)) ctx.changed(notify::kGeneric, "del", key);
    return {};
  }
  const Overwrite overwrite{ctx, key};
  ctx.db.put(key, std::move(*result));
  overwrite.announce(T::kType);
  return ctx.changed(event_class, event, key);
}

/// HLEN, LLEN, SCARD and ZCARD.
template <class T>
Status container_size(Context& ctx, Args args) {
  ctx.reply.integer(size_of(TRY(ctx.db.find<T>(args[1]))));
  return {};
}

/// SREM and ZREM.
template <class T>
Status erase_named(Context& ctx, std::string_view key, Args names, std::string_view event) {
  T* container = TRY(ctx.db.edit<T>(key));
  size_t erased = 0;
  for (const std::string_view name : names) erased += container && container->erase(name);
  ctx.reply.integer(erased);
  if (erased > 0) ctx.changed(event, key);
  return {};
}

/// HSCAN, SSCAN and ZSCAN. `offer(scan, element)` shows an element to the scan.
template <class T, class Offer>
Status scan_container(Context& ctx, Args args, Offer offer) {
  const uint64_t start = TRY(parse_cursor(args[2]));
  const T* container = TRY(ctx.db.find<T>(args[1]));
  if (container == nullptr) return Scan{}.run(ctx, 0, [](uint64_t) { return 0; });
  Scan scan = TRY(Scan::parse(ctx, args.subspan(3)));
  return scan.run(ctx, start, [&](uint64_t cursor) {
    return container->scan(static_cast<TableCursor>(cursor),
                           [&](const auto& element) { offer(scan, element); });
  });
}

}  // namespace picket::node
