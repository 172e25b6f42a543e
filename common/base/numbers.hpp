#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

/// Numbers as Redis reads and writes them.
namespace picket {

/// Accepts only the form that an integer is printed in: no blanks, plus sign or leading zeros.
inline std::optional<int64_t> to_integer(std::string_view text) {
  int64_t value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, problem] = std::from_chars(text.data(), end, value);
  if (problem != std::errc{} || stop != end) return std::nullopt;
  if (text.size() > 1 && text[text[0] == '-' ? 1 : 0] == '0') return std::nullopt;
  return value;
}

std::optional<uint64_t> to_unsigned(std::string_view text);

/// Accept what strtod does, but for leading blanks, NaN and values out of range.
std::optional<double> to_double(std::string_view text);
std::optional<long double> to_long_double(std::string_view text);

/// Up to 17 decimals, with no exponent and no trailing zeros: the form of INCRBYFLOAT.
std::string format_long_double(long double value);

/// The text of a number, kept on the stack. A double gets the fewest digits that read back exactly.
class NumberText {
 public:
  template <std::integral Integer>
  explicit NumberText(Integer value)
      : size_(std::to_chars(chars_.begin(), chars_.end(), value).ptr - chars_.data()) {}
  explicit NumberText(double value);

  [[nodiscard]] std::string_view view() const { return {chars_.data(), size_}; }
  operator std::string_view() const { return view(); }

 private:
  std::array<char, 40> chars_;
  size_t size_;
};

}  // namespace picket
