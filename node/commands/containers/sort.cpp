// SORT and SORT_RO. Text is compared by its bytes, whatever the locale.

#include <algorithm>
#include <cerrno>

#include "node/commands/containers/commands.hpp"
#include "node/commands/containers/common.hpp"
#include "node/commands/containers/hashes.hpp"
#include "node/engine/claims.hpp"
#include "node/engine/registry.hpp"
#include "node/engine/reply_limit.hpp"
#include "node/engine/session.hpp"
#include "node/store/types/list.hpp"
#include "node/store/types/set.hpp"
#include "node/store/types/sorted_set.hpp"

namespace picket::node {
namespace {

/// Whether every key that `pattern` can stand for has the slot of `key`.
bool keeps_to_slot(std::string_view pattern, std::string_view key) {
  return pattern.find('*') == std::string_view::npos || slot_of_pattern(pattern) == slot_of(key);
}

/// A pattern reads keys that the command does not name, which neither routing nor ACLs have seen.
Status check_sort_pattern(const Context& ctx, std::string_view option, std::string_view pattern) {
  if (ctx.call.origin == Origin::Stream) return {};
  // Every database but the first lives whole on one shard.
  if (ctx.settings.cluster_enabled && ctx.db.index() == 0 &&
      ctx.session.scope == Session::Scope::Shard && !keeps_to_slot(pattern, ctx.call.args[1])) {
    return fail(
        "ERR {} option of SORT denied in Cluster mode. Put the key's hash tag before the pattern's "
        "*, or SELECT another database, which is not sharded",
        option);
  }
  if (!ctx.session.identity.user->reads_every_key(ctx.command, ctx.call.args, ctx.db.index())) {
    return fail("ERR {} option of SORT denied due to insufficient ACL permissions.", option);
  }
  return {};
}

struct SortOptions {
  bool descending = false;
  bool alpha = false;
  /// False after a BY pattern with no `*`.
  bool sorts = true;
  int64_t offset = 0;
  /// Negative for no limit.
  int64_t limit = -1;
  std::optional<std::string_view> by;
  std::optional<std::string_view> store;
  std::vector<std::string_view> gets;

  static Result<SortOptions> parse(const Context& ctx, Args words, bool may_store) {
    SortOptions sort;
    for (Options options{words}; options.more();) {
      if (options.take("asc")) {
        sort.descending = false;
      } else if (options.take("desc")) {
        sort.descending = true;
      } else if (options.take("alpha")) {
        sort.alpha = true;
      } else if (options.take("limit", 2)) {
        sort.offset = std::max<int64_t>(TRY(parse_integer(options.next())), 0);
        sort.limit = TRY(parse_integer(options.next()));
      } else if (may_store && options.take("store", 1)) {
        sort.store = options.next();
      } else if (const auto by = options.take_value("by")) {
        sort.by = by;
        if (by->find('*') == std::string_view::npos) {
          sort.sorts = false;
        } else {
          TRY(check_sort_pattern(ctx, "BY", *by));
        }
      } else if (const auto get = options.take_value("get")) {
        TRY(check_sort_pattern(ctx, "GET", *get));
        sort.gets.push_back(*get);
      } else {
        return syntax_error();
      }
    }
    if (sort.gets.empty()) sort.gets.emplace_back("#");
    return sort;
  }
};

/// `#` is the element, `a*b` a string with the element in its key, and `a*b->f` a hash's field.
std::optional<std::string_view> look_up_pattern(Context& ctx, std::string_view pattern,
                                                std::string_view element) {
  if (pattern == "#") return element;
  const size_t star = pattern.find('*');
  if (star == std::string_view::npos) return std::nullopt;
  const size_t arrow = pattern.find("->", star);
  const bool names_field = arrow != std::string_view::npos && arrow + 2 < pattern.size();
  std::string key{names_field ? pattern.substr(0, arrow) : pattern};
  const Entry* entry = ctx.db.find(key.replace(star, 1, element));
  if (entry == nullptr || entry->type() != (names_field ? Type::Hash : Type::String)) {
    return std::nullopt;
  }
  if (!names_field) return entry->string();
  const auto field = find_field(ctx, &entry->as<Hash>(), pattern.substr(arrow + 2));
  return field ? std::optional{field->value} : std::nullopt;
}

/// Copies a slice of a list, set or sorted set, taken in `direction` if it has an order.
std::vector<std::string> elements_of(const Entry& entry, Slice slice, Direction direction) {
  std::vector<std::string> elements;
  if (slice.count == 0) return elements;
  elements.reserve(slice.count);
  const size_t size = entry.object()->size();
  const bool forward = direction == Direction::Forward;
  if (entry.type() == Type::List) {
    const auto keep = [&](std::string_view element) {
      elements.emplace_back(element);
      return elements.size() < slice.count;
    };
    entry.as<List>().walk(forward ? slice.first : size - 1 - slice.first, direction, keep);
  } else if (entry.type() == Type::SortedSet) {
    entry.as<SortedSet>().walk((forward ? slice : slice.mirrored(size)).first, slice.count,
                               direction,
                               [&](const Scored& scored) { elements.emplace_back(scored.member); });
  } else {
    size_t position = 0;
    entry.as<Set>().for_each([&](std::string_view member) {
      if (position++ >= slice.first && elements.size() < slice.count) elements.emplace_back(member);
    });
  }
  return elements;
}

struct SortKey {
  double number = 0;
  std::optional<std::string_view> text;
  size_t position = 0;
};

Result<std::vector<std::string>> sorted_elements(Context& ctx, const Entry& entry, Slice slice,
                                                 const SortOptions& options) {
  std::vector<std::string> all =
      elements_of(entry, {0, entry.object()->size()}, Direction::Forward);
  std::vector<SortKey> keys;
  keys.reserve(all.size());
  for (const std::string& element : all) {
    const auto weight = look_up_pattern(ctx, options.by.value_or("#"), element);
    errno = 0;
    const auto number = weight && !options.alpha ? to_lenient_double(*weight) : 0.0;
    const bool is_blank = !options.alpha && weight == "" && !ctx.has_old_rules();
    if (!number || errno == ERANGE || is_blank)
      return fail("ERR One or more scores can't be converted into double");
    keys.push_back({*number, options.alpha ? weight : element, keys.size()});
  }

  const auto before = [&](const SortKey& a, const SortKey& b) {
    const auto order = a.number != b.number ? a.number <=> b.number : a.text <=> b.text;
    if (std::is_eq(order)) return a.position < b.position;
    return options.descending ? std::is_gt(order) : std::is_lt(order);
  };
  const auto end = keys.begin() + slice.first + slice.count;
  std::nth_element(keys.begin(), end, keys.end(), before);
  std::sort(keys.begin(), end, before);

  std::vector<std::string> sorted;
  sorted.reserve(slice.count);
  for (const SortKey& key : std::span{keys}.subspan(slice.first, slice.count)) {
    sorted.push_back(std::move(all[key.position]));
  }
  return sorted;
}

Result<std::vector<std::string>> select_elements(Context& ctx, std::string_view key,
                                                 SortOptions options) {
  const Entry* entry = ctx.db.find(key);
  if (entry == nullptr) return std::vector<std::string>{};
  const Type type = entry->type();
  if (type != Type::List && type != Type::Set && type != Type::SortedSet) return wrong_type();
  // A set's own order is arbitrary, which is good enough only for a client to look at.
  if (!options.sorts && type == Type::Set && (options.store || ctx.call.origin == Origin::Script)) {
    options.sorts = options.alpha = true;
    options.by.reset();
  }
  const size_t size = entry->object()->size();
  const size_t first = std::min<size_t>(options.offset, size);
  const Slice slice{first, std::min<size_t>(options.limit, size - first)};
  if (options.sorts) return sorted_elements(ctx, *entry, slice, options);
  return elements_of(*entry, slice, options.descending ? Direction::Backward : Direction::Forward);
}

/// Replicates the list itself: ties between a set's members would fall differently on a replica.
Status store_sorted(Context& ctx, std::span<const std::string> elements,
                    const SortOptions& options) {
  std::vector<std::string> values;
  size_t bytes = 0;
  for (const std::string& element : elements) {
    for (const std::string_view pattern : options.gets) {
      const std::string_view value = look_up_pattern(ctx, pattern, element).value_or("");
      if (value.size() > List::kMaxElement) return fail("ERR Element too large");
      bytes += sizeof(std::string) + value.size();
      if (bytes > kMaxReplyBytes) return fail("ERR the list to store would be larger than 1 GB");
      values.emplace_back(value);
    }
  }
  const ContainerLimits limits = container_limits(ctx.settings);
  auto list = std::make_unique<List>();
  for (const std::string& value : values) list->push(End::Back, value, limits);
  replicate_replacement(ctx, "rpush", *options.store, values);
  return store_result(ctx, *options.store, std::move(list), notify::kList, "sortstore");
}

template <bool kMayStore>
Status sort_command(Context& ctx, Args args) {
  const SortOptions options = TRY(SortOptions::parse(ctx, args.subspan(2), kMayStore));
  const std::vector<std::string> elements = TRY(select_elements(ctx, args[1], options));
  if (options.store) return store_sorted(ctx, elements, options);
  ctx.reply.array(elements.size() * options.gets.size());
  for (const std::string& element : elements) {
    for (const std::string_view pattern : options.gets) {
      if (is_too_long(ctx.reply)) return {};
      const auto value = look_up_pattern(ctx, pattern, element);
      value ? ctx.reply.bulk(*value) : ctx.reply.null();
    }
  }
  return {};
}

}  // namespace

void add_sort_commands(Registry& registry) {
  registry.add({{"sort", sort_command<true>}, {"sort_ro", sort_command<false>}});
}

}  // namespace picket::node
