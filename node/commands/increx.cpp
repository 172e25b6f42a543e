// INCREX: a counter with bounds and a deadline, in whole numbers or in floats.
#include <algorithm>
#include <cmath>
#include <limits>

#include "node/commands/arguments.hpp"
#include "node/commands/expiry.hpp"
#include "node/commands/families.hpp"
#include "node/engine/registry.hpp"

namespace picket::node {
namespace {

/// What differs between the two kinds of counter.
struct WholeCounter {
  using Number = int64_t;
  /// Holds the sum of any two.
  using Sum = __int128;
  static constexpr std::string_view kEvent = "incrby";
  static constexpr std::string_view kTooFar = "ERR applied increment would overflow";

  static Result<Number> parse(std::string_view text, std::string_view what) {
    if (const auto number = to_integer(text)) return *number;
    return fail("ERR {} is not an integer or out of range", what);
  }
  static std::string text(Number number) { return std::to_string(number); }
  static void reply(resp::Writer& out, Number number) { out.integer(number); }
};

struct FloatCounter {
  using Number = long double;
  using Sum = long double;
  static constexpr std::string_view kEvent = "incrbyfloat";
  static constexpr std::string_view kTooFar = "ERR applied increment would be Infinity";

  static Result<Number> parse(std::string_view text, std::string_view what) {
    if (const auto number = to_long_double(text)) return *number;
    return fail("ERR {} is not a valid float", what);
  }
  static std::string text(Number number) { return format_long_double(number); }
  static void reply(resp::Writer& out, Number number) {
    out.resp3() ? out.raw(fmt::format(",{}\r\n", text(number))) : out.bulk(text(number));
  }
};

struct IncrexOptions {
  std::optional<std::string_view> step;
  bool by_float = false;
  std::optional<std::string_view> lowest;
  std::optional<std::string_view> highest;
  bool saturate = false;
  std::optional<DeadlineForm> form;
  std::string_view time;
  bool persist = false;
  bool only_first_deadline = false;

  static Result<IncrexOptions> parse(Args words) {
    IncrexOptions parsed;
    for (Options options{words}; options.more();) TRY(parsed.take(options));
    return parsed;
  }

  Status take(Options& options) {
    const auto named_form = DeadlineForm::named(options.rest().front());
    if (!step && options.take("byint", 1)) {
      TRY(WholeCounter::parse(step.emplace(options.next()), "Increment"));
    } else if (!step && options.take("byfloat", 1)) {
      by_float = true;
      if (std::isinf(TRY(FloatCounter::parse(step.emplace(options.next()), "Increment")))) {
        return fail("ERR BYFLOAT increment cannot be Infinity");
      }
    } else if (!lowest && options.take("lbound", 1)) {
      lowest = options.next();
    } else if (!highest && options.take("ubound", 1)) {
      highest = options.next();
    } else if (!saturate && options.take("saturate")) {
      saturate = true;
    } else if (!only_first_deadline && !persist && options.take("enx")) {
      only_first_deadline = true;
    } else if (!persist && !form && !only_first_deadline && options.take("persist")) {
      persist = true;
    } else if (named_form && !form && !persist && options.rest().size() > 1) {
      options.next();
      form = named_form;
      time = options.next();
    } else {
      return syntax_error();
    }
    return {};
  }

  /// kNever if they set none.
  [[nodiscard]] Result<UnixMillis> deadline(const Context& ctx) const {
    if (form) return form->parse(ctx, time);
    if (only_first_deadline) return fail("ERR ENX flag requires an expiration");
    return kNever;
  }
};

template <class Counter>
Status increment_within_bounds(Context& ctx, std::string_view key, const IncrexOptions& options) {
  using Number = typename Counter::Number;
  using Sum = typename Counter::Sum;
  constexpr Number kLeast = std::numeric_limits<Number>::lowest();
  constexpr Number kMost = std::numeric_limits<Number>::max();
  const Number step = TRY(Counter::parse(options.step.value_or("1"), "Increment"));
  const Number lowest = options.lowest ? TRY(Counter::parse(*options.lowest, "LBOUND")) : kLeast;
  const Number highest = options.highest ? TRY(Counter::parse(*options.highest, "UBOUND")) : kMost;
  if (lowest > highest) return fail("ERR LBOUND can't be greater than UBOUND");
  const UnixMillis wanted = TRY(options.deadline(ctx));

  const Entry* entry = TRY(ctx.db.find_string(key));
  const Number old = entry != nullptr ? TRY(Counter::parse(entry->string(), "value")) : 0;
  if (old < kLeast || old > kMost) return fail("ERR value cannot be Infinity");
  const Sum sum = Sum{old} + step;
  const bool refused = !options.saturate && (sum < lowest || sum > highest);
  const Number result = refused ? old : static_cast<Number>(std::clamp<Sum>(sum, lowest, highest));
  const Sum applied = Sum{result} - old;
  if (applied < kLeast || applied > kMost) return fail(Counter::kTooFar);
  ctx.reply.array(2);
  Counter::reply(ctx.reply, result);
  Counter::reply(ctx.reply, static_cast<Number>(applied));
  if (refused) return {};

  const UnixMillis before = entry != nullptr ? entry->deadline() : kNever;
  const bool expires = options.form && !(options.only_first_deadline && before != kNever);
  if (expires && ctx.is_past(wanted)) {
    return entry != nullptr ? expire_at(ctx, key, wanted) : Status{};
  }
  const UnixMillis deadline = expires || options.persist ? wanted : before;
  const std::string text = Counter::text(result);
  ctx.db.set(key, text, deadline);
  replicate_set(ctx, key, text, deadline);
  ctx.changed(Counter::kEvent, key);
  if (expires || deadline != before) {
    ctx.notify(notify::kGeneric, expires ? "expire" : "persist", key);
  }
  return {};
}

Status increx(Context& ctx, Args args) {
  const IncrexOptions options = TRY(IncrexOptions::parse(args.subspan(2)));
  return options.by_float ? increment_within_bounds<FloatCounter>(ctx, args[1], options)
                          : increment_within_bounds<WholeCounter>(ctx, args[1], options);
}

}  // namespace

void add_increx_command(Registry& registry) { registry.add({{"increx", increx}}); }

}  // namespace picket::node
