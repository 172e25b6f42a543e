#pragma once

#include <cstdint>
#include <string_view>

#include "common/base/numbers.hpp"
#include "node/engine/context.hpp"

/// Reads a command's arguments, failing with Redis's words.
namespace picket::node {

Error syntax_error();
Error no_such_key();
Error wrong_arity(const Context& ctx);

Result<int64_t> parse_integer(std::string_view text);
/// `complaint`, such as "ERR count should be greater than 0", replaces both usual errors.
Result<int64_t> parse_integer(std::string_view text, int64_t lowest, int64_t highest = INT64_MAX,
                              std::string_view complaint = {});
/// Zero or more.
Result<int64_t> parse_count(std::string_view text);
Result<double> parse_double(std::string_view text);
Result<long double> parse_long_double(std::string_view text);
/// As Redis reads an array's index or half of a stream's id: blanks, a plus sign and zeros may come
/// first.
std::optional<uint64_t> to_lenient_unsigned(std::string_view text);
Result<int> parse_database(const Context& ctx, std::string_view text);
Result<Slot> parse_slot(std::string_view text);

enum class TimeUnit { Seconds, Milliseconds };

/// The timeout of a blocking command; seconds may have a fraction. Zero is for ever.
Result<Millis> parse_timeout(const Context& ctx, std::string_view text, TimeUnit unit);

/// One of the four ways to give a deadline: EX, PX, EXAT and PXAT.
struct DeadlineForm {
  TimeUnit unit = TimeUnit::Seconds;
  bool relative = true;

  /// The form that an option names, if it is one of the four.
  static std::optional<DeadlineForm> named(std::string_view option);
  /// Fails if `amount` makes a deadline that 64 bits cannot hold.
  [[nodiscard]] Result<UnixMillis> deadline(const Context& ctx, int64_t amount) const;
  /// As deadline(), for an option's argument, which must be positive.
  [[nodiscard]] Result<UnixMillis> parse(const Context& ctx, std::string_view text) const;

  bool operator==(const DeadlineForm&) const = default;
};

/// Walks over a command's options:
///
///     for (Options options{args.subspan(2)}; options.more();) {
///       if (options.take("nx")) {
///         only_new = true;
///       } else if (const auto text = options.take_value("count")) {
///         count = TRY(parse_count(*text));
///       } else {
///         return syntax_error();
///       }
///     }
class Options {
 public:
  explicit Options(Args words) : rest_(words) {}

  [[nodiscard]] bool more() const { return !rest_.empty(); }
  [[nodiscard]] Args rest() const { return rest_; }
  /// There must be more().
  std::string_view next();

  /// Moves past `name` if it comes next, in any letter case, with at least `values` words after it.
  bool take(std::string_view name, size_t values = 0);
  /// Moves past `name` and the word after it, and returns that word.
  std::optional<std::string_view> take_value(std::string_view name);

 private:
  Args rest_;
};

}  // namespace picket::node
