#include "common/base/numbers.hpp"

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include <fmt/core.h>

namespace picket {
namespace {

/// The longest long double in plain decimals fits, with room to spare.
constexpr size_t kMaxFloatText = 5 * 1024;

template <class Float>
std::optional<Float> to_float(std::string_view text, Float (*convert)(const char*, char**)) {
  if (text.empty() || text.size() >= kMaxFloatText) return std::nullopt;
  if (std::isspace(static_cast<unsigned char>(text.front()))) return std::nullopt;
  const std::string terminated{text};
  char* stop = nullptr;
  errno = 0;
  const Float value = convert(terminated.c_str(), &stop);
  const bool out_of_range = errno == ERANGE && (std::isinf(value) || value == 0);
  if (stop != terminated.c_str() + text.size() || out_of_range || std::isnan(value)) {
    return std::nullopt;
  }
  return value;
}

/// Writes a finite, fractional or very large value, choosing between plain decimals and an
/// exponent at the same points as Redis.
char* write_shortest(char* out, char* limit, double value) {
  char* end = std::to_chars(out, limit, value, std::chars_format::scientific).ptr;
  char* mark = std::find(out, end, 'e');
  const auto digits = std::count_if(out, mark, [](char c) { return c >= '0' && c <= '9'; });
  int exponent = 0;
  std::from_chars(mark + (mark[1] == '+' ? 2 : 1), end, exponent);
  const auto last_digit_power = exponent - (digits - 1);

  if (last_digit_power >= 0 && last_digit_power < 8) {
    return std::fill_n(std::remove(out, mark, '.'), last_digit_power, '0');
  }
  if (last_digit_power < 0 && (last_digit_power > -7 || std::abs(exponent) < 4)) {
    return std::to_chars(out, limit, value, std::chars_format::fixed).ptr;
  }
  return std::to_chars(mark + 2, limit, std::abs(exponent)).ptr;
}

}  // namespace

std::optional<uint64_t> to_unsigned(std::string_view text) {
  uint64_t value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, problem] = std::from_chars(text.data(), end, value);
  if (problem != std::errc{} || stop != end) return std::nullopt;
  return value;
}

std::optional<double> to_double(std::string_view text) {
  if (const auto whole = to_integer(text)) return static_cast<double>(*whole);
  // strtod is slow, and needed only for what this refuses or reads otherwise, such as hexadecimal.
  double value = 0;
  const auto [stop, problem] = std::from_chars(text.begin(), text.end(), value);
  if (problem == std::errc{} && stop == text.end() && std::isnormal(value) &&
      text.size() < kMaxFloatText) {
    return value;
  }
  return to_float<double>(text, std::strtod);
}

std::optional<long double> to_long_double(std::string_view text) {
  return to_float<long double>(text, std::strtold);
}

std::string format_long_double(long double value) {
  std::array<char, kMaxFloatText> chars;
  std::string text(chars.data(), std::snprintf(chars.data(), chars.size(), "%.17Lf", value));
  if (text.find('.') != std::string::npos) {
    text.erase(text.find_last_not_of('0') + 1);
    if (text.back() == '.') text.pop_back();
  }
  return text == "-0" ? "0" : text;
}

NumberText::NumberText(double value) {
  char* end = nullptr;
  if (!std::isfinite(value) || value == 0) {
    end = std::to_chars(chars_.begin(), chars_.end(), std::isnan(value) ? NAN : value).ptr;
  } else if (std::abs(value) <= 0x1p62 && value == std::trunc(value)) {
    end = std::to_chars(chars_.begin(), chars_.end(), static_cast<int64_t>(value)).ptr;
  } else {
    end = write_shortest(chars_.begin(), chars_.end(), value);
  }
  size_ = end - chars_.data();
}

}  // namespace picket
