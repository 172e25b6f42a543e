#include "node/commands/arguments.hpp"

#include <cmath>

#include "common/catalog/command.hpp"

namespace picket::node {
namespace {

Error invalid_expire_time(const Context& ctx) {
  return fail("ERR invalid expire time in '{}' command", ctx.command.name);
}

}  // namespace

Error syntax_error() { return fail("ERR syntax error"); }
Error no_such_key() { return fail("ERR no such key"); }
Error wrong_arity(const Context& ctx) { return catalog::wrong_arity(ctx.command); }

Result<int64_t> parse_integer(std::string_view text) {
  if (const auto value = to_integer(text)) return *value;
  return fail("ERR value is not an integer or out of range");
}

Result<int64_t> parse_integer(std::string_view text, int64_t lowest, int64_t highest,
                              std::string_view complaint) {
  const auto value = to_integer(text);
  if (value && *value >= lowest && *value <= highest) return *value;
  if (!complaint.empty()) return fail(complaint);
  TRY(parse_integer(text));
  return fail("ERR value is out of range, value must between {} and {}", lowest, highest);
}

Result<int64_t> parse_count(std::string_view text) {
  return parse_integer(text, 0, INT64_MAX, "ERR value is out of range, must be positive");
}

Result<double> parse_double(std::string_view text) {
  if (const auto value = to_double(text)) return *value;
  return fail("ERR value is not a valid float");
}

Result<long double> parse_long_double(std::string_view text) {
  if (const auto value = to_long_double(text)) return *value;
  return fail("ERR value is not a valid float");
}

std::optional<uint64_t> to_lenient_unsigned(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\n\v\f\r"), text.size()));
  return to_unsigned(text.substr(text.starts_with('+') ? 1 : 0));
}

Result<int> parse_database(const Context& ctx, std::string_view text) {
  const int64_t index = TRY(parse_integer(text, INT32_MIN, INT32_MAX));
  const int count = ctx.is_replayed() ? kDatabaseCount : ctx.keyspace.database_count();
  if (index < 0 || index >= count) return fail("ERR DB index is out of range");
  return static_cast<int>(index);
}

Result<Slot> parse_slot(std::string_view text) {
  return static_cast<Slot>(
      TRY(parse_integer(text, 0, kSlotCount - 1, "ERR Invalid or out of range slot")));
}

Result<Millis> parse_timeout(const Context& ctx, std::string_view text, TimeUnit unit) {
  long double millis = 0;
  if (unit == TimeUnit::Seconds) {
    const auto seconds = to_long_double(text);
    if (!seconds) return fail("ERR timeout is not a float or out of range");
    millis = std::ceil(*seconds * 1000);
  } else {
    millis = TRY(
        parse_integer(text, INT64_MIN, INT64_MAX, "ERR timeout is not an integer or out of range"));
  }
  if (millis < 0) return fail("ERR timeout is negative");
  if (millis > INT64_MAX - ctx.now()) return fail("ERR timeout is out of range");
  return Millis{static_cast<int64_t>(millis)};
}

std::optional<DeadlineForm> DeadlineForm::named(std::string_view option) {
  if (iequals(option, "ex")) return DeadlineForm{TimeUnit::Seconds, true};
  if (iequals(option, "px")) return DeadlineForm{TimeUnit::Milliseconds, true};
  if (iequals(option, "exat")) return DeadlineForm{TimeUnit::Seconds, false};
  if (iequals(option, "pxat")) return DeadlineForm{TimeUnit::Milliseconds, false};
  return std::nullopt;
}

Result<UnixMillis> DeadlineForm::deadline(const Context& ctx, int64_t amount) const {
  UnixMillis result = 0;
  if (__builtin_mul_overflow(amount, unit == TimeUnit::Seconds ? 1000 : 1, &result) ||
      __builtin_add_overflow(result, relative ? ctx.now() : 0, &result)) {
    return invalid_expire_time(ctx);
  }
  return std::min(result, kNever - 1);
}

Result<UnixMillis> DeadlineForm::parse(const Context& ctx, std::string_view text) const {
  const int64_t amount = TRY(parse_integer(text));
  if (amount <= 0) return invalid_expire_time(ctx);
  return deadline(ctx, amount);
}

std::string_view Options::next() {
  INVARIANT(more());
  const std::string_view word = rest_.front();
  rest_ = rest_.subspan(1);
  return word;
}

bool Options::take(std::string_view name, size_t values) {
  if (rest_.size() <= values || !iequals(rest_.front(), name)) return false;
  next();
  return true;
}

std::optional<std::string_view> Options::take_value(std::string_view name) {
  if (!take(name, 1)) return std::nullopt;
  return next();
}

}  // namespace picket::node
