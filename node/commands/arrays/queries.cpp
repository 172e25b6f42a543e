// The commands that go through the elements in a range of an array: ARSCAN, ARGREP and AROP.
#include <algorithm>
#include <cmath>

#include "node/commands/arrays/common.hpp"
#include "node/commands/arrays/predicate.hpp"
#include "node/commands/families.hpp"
#include "node/engine/registry.hpp"

namespace picket::node {
namespace {

Result<size_t> parse_array_limit(std::string_view text) {
  const int64_t limit = TRY(parse_integer(text));
  if (limit <= 0) return fail("ERR LIMIT must be positive");
  return static_cast<size_t>(limit);
}

/// Lists the first `limit` indexes in the range whose values are `wanted`.
void list_elements(resp::Writer& reply, const SparseArray* array, IndexRange range, size_t limit,
                   bool with_values, FunctionRef<bool(std::string_view)> wanted) {
  if (array == nullptr) return reply.array(0);
  const size_t mark = reply.mark();
  size_t count = 0;
  array->walk(range.from, range.to, [&](uint64_t index, std::string_view value) {
    if (!wanted(value)) return true;
    if (with_values) reply.array(2);
    reply_index(reply, index);
    if (with_values) reply.bulk(value);
    return ++count < limit && !is_too_long(reply);
  });
  reply.array_at(mark, count);
}

Status arscan(Context& ctx, Args args) {
  const auto range = TRY(IndexRange::parse(args[2], args[3]));
  if (args.size() != 4 && args.size() != 6) return wrong_arity(ctx);
  if (args.size() == 6 && !iequals(args[4], "limit")) return syntax_error();
  const size_t limit = args.size() == 6 ? TRY(parse_array_limit(args[5])) : SIZE_MAX;
  list_elements(ctx.reply, TRY(ctx.db.find<SparseArray>(args[1])), range, limit, true,
                [](std::string_view) { return true; });
  return {};
}

struct ArraySearch {
  static constexpr size_t kMaxPredicates = 250;

  std::vector<TextPredicate> predicates;
  bool needs_all = false;
  bool with_values = false;
  size_t limit = SIZE_MAX;

  static Result<ArraySearch> parse(Args words) {
    ArraySearch search;
    std::vector<Args> conditions;
    bool ignore_case = false;
    for (Options options{words}; options.more();) {
      const Args rest = options.rest();
      const std::string_view word = options.next();
      if (names_predicate(word) && options.more()) {
        if (conditions.size() == kMaxPredicates) {
          return fail("ERR too many predicates, maximum is {}", kMaxPredicates);
        }
        conditions.push_back(rest.first(2));
        options.next();
      } else if (iequals(word, "and") || iequals(word, "or")) {
        search.needs_all = iequals(word, "and");
      } else if (iequals(word, "limit") && options.more()) {
        search.limit = TRY(parse_array_limit(options.next()));
      } else if (iequals(word, "withvalues")) {
        search.with_values = true;
      } else if (iequals(word, "nocase")) {
        ignore_case = true;
      } else {
        return syntax_error();
      }
    }
    if (conditions.empty()) return syntax_error();
    for (const Args condition : conditions) {
      search.predicates.push_back(TRY(make_predicate(condition[0], condition[1], ignore_case)));
    }
    return search;
  }

  [[nodiscard]] bool finds(std::string_view value) const {
    const auto holds = [value](const TextPredicate& predicate) { return predicate(value); };
    return needs_all ? std::ranges::all_of(predicates, holds)
                     : std::ranges::any_of(predicates, holds);
  }
};

/// Null for "+", the highest index in use.
Result<std::optional<uint64_t>> parse_search_bound(std::string_view text) {
  if (text == "+") return std::nullopt;
  return text == "-" ? 0 : TRY(parse_array_index(text));
}

Status argrep(Context& ctx, Args args) {
  const auto from = TRY(parse_search_bound(args[2]));
  const auto to = TRY(parse_search_bound(args[3]));
  const ArraySearch search = TRY(ArraySearch::parse(args.subspan(4)));
  const SparseArray* array = TRY(ctx.db.find<SparseArray>(args[1]));
  const uint64_t highest = array != nullptr ? array->length() - 1 : 0;
  list_elements(ctx.reply, array, {from.value_or(highest), to.value_or(highest)}, search.limit,
                search.with_values, [&](std::string_view value) { return search.finds(value); });
  return {};
}

/// A float is cut to a whole number, if 64 bits hold that.
std::optional<int64_t> to_truncated(std::string_view text) {
  if (const auto whole = to_integer(text)) return whole;
  const auto number = to_long_double(text);
  if (!number || *number < -0x1p63L || *number >= 0x1p63L) return std::nullopt;
  return static_cast<int64_t>(*number);
}

/// Combines the values that `read` accepts. Nothing if there is none.
template <class Number>
std::optional<Number> fold_elements(const SparseArray* array, IndexRange range,
                                    std::optional<Number> (*read)(std::string_view), auto combine) {
  std::optional<Number> result;
  if (array == nullptr) return result;
  array->walk(range.low(), range.high(), [&](uint64_t, std::string_view value) {
    if (const auto number = read(value)) result = result ? combine(*result, *number) : *number;
    return true;
  });
  return result;
}

void reply_arithmetic(resp::Writer& reply, const SparseArray* array, IndexRange range,
                      std::string_view operation) {
  const bool sums = operation == "sum";
  const bool least = operation == "min";
  const auto result = fold_elements(array, range, to_long_double, [=](auto a, auto b) {
    return sums ? a + b : least ? std::min(a, b) : std::max(a, b);
  });
  if (!result) return reply.null();
  reply.bulk(std::isnan(*result) ? "nan" : fmt::format("{:.17g}", *result));
}

void reply_bitwise(resp::Writer& reply, const SparseArray* array, IndexRange range,
                   std::string_view operation) {
  const bool all = operation == "and";
  const bool any = operation == "or";
  const auto result = fold_elements(array, range, to_truncated, [=](int64_t a, int64_t b) {
    return all ? a & b : any ? a | b : a ^ b;
  });
  result ? reply.integer(*result) : reply.null();
}

/// Counts the elements, or those that equal `wanted`.
void reply_tally(resp::Writer& reply, const SparseArray* array, IndexRange range,
                 std::optional<std::string_view> wanted) {
  if (array == nullptr) return reply.integer(0);
  int64_t count = 0;
  array->walk(range.from, range.to, [&](uint64_t, std::string_view value) {
    count += wanted.value_or(value) == value ? 1 : 0;
    return true;
  });
  reply.integer(count);
}

Status arop(Context& ctx, Args args) {
  const auto range = TRY(IndexRange::parse(args[2], args[3]));
  const std::string operation = to_lower(args[4]);
  const bool arithmetic = operation == "sum" || operation == "min" || operation == "max";
  const bool bitwise = operation == "and" || operation == "or" || operation == "xor";
  const bool matches = operation == "match";
  if (!arithmetic && !bitwise && !matches && operation != "used")
    return fail("ERR unknown operation");
  if (matches && args.size() != 6) return fail("ERR MATCH requires a value argument");
  if (!matches && args.size() != 5) return wrong_arity(ctx);
  const SparseArray* array = TRY(ctx.db.find<SparseArray>(args[1]));
  if (arithmetic) {
    reply_arithmetic(ctx.reply, array, range, operation);
  } else if (bitwise) {
    reply_bitwise(ctx.reply, array, range, operation);
  } else {
    reply_tally(ctx.reply, array, range, matches ? std::optional{args[5]} : std::nullopt);
  }
  return {};
}

}  // namespace

void add_array_query_commands(Registry& registry) {
  registry.add({{"argrep", argrep}, {"arop", arop}, {"arscan", arscan}});
}

}  // namespace picket::node
