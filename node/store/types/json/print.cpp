#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include <fmt/format.h>

#include "node/store/types/json/text.hpp"

namespace picket::node::json {
namespace {

using Scratch = std::array<char, 32>;

/// The fewest digits that read back exactly, in a form that no reader takes for an integer.
std::string_view text_of_real(double real, Scratch& scratch) {
  const double magnitude = std::abs(real);
  const bool plain = magnitude == 0 || (magnitude >= 1e-5 && magnitude < 1e16);
  const auto format = plain ? std::chars_format::fixed : std::chars_format::scientific;
  char* end = std::to_chars(scratch.begin(), scratch.end(), real, format).ptr;
  if (plain) {
    if (std::find(scratch.begin(), end, '.') == end) end = std::copy_n(".0", 2, end);
    return {scratch.begin(), end};
  }
  // The exponent loses its plus sign and its leading zero.
  char* sign = std::find(scratch.begin(), end, 'e') + 1;
  int exponent = 0;
  std::from_chars(sign + (*sign == '+' ? 1 : 0), end, exponent);
  return {scratch.begin(), std::to_chars(sign, scratch.end(), exponent).ptr};
}

/// Of null, a boolean or a number.
std::string_view text_of_word(const Value& value, Scratch& scratch) {
  if (value.is(Kind::Null)) return "null";
  if (value.is(Kind::Boolean)) return value.boolean() ? "true" : "false";
  if (value.is(Kind::Real)) return text_of_real(value.real(), scratch);
  const Integer integer = value.integer();
  return {scratch.begin(),
          integer < 0
              ? std::to_chars(scratch.begin(), scratch.end(), static_cast<int64_t>(integer)).ptr
              : std::to_chars(scratch.begin(), scratch.end(), static_cast<uint64_t>(integer)).ptr};
}

constexpr bool needs_escape(char c) {
  return static_cast<unsigned char>(c) < ' ' || c == '"' || c == '\\';
}

std::string_view escaped(char c, Scratch& scratch) {
  constexpr std::string_view kSpecial = "\"\\\b\f\n\r\t";
  constexpr std::string_view kEscapes = R"(\"\\\b\f\n\r\t)";
  if (const size_t at = kSpecial.find(c); at != kSpecial.npos) return kEscapes.substr(2 * at, 2);
  return {scratch.begin(), fmt::format_to(scratch.begin(), "\\u{:04x}", static_cast<int>(c))};
}

}  // namespace

size_t printed_size(const Value& scalar) {
  Scratch scratch;
  return scalar.is(Kind::String) ? printed_size(scalar.string())
                                 : text_of_word(scalar, scratch).size();
}

size_t printed_size(std::string_view string) {
  Scratch scratch;
  size_t size = string.size() + 2;
  for (const char c : string) {
    if (needs_escape(c)) size += escaped(c, scratch).size() - 1;
  }
  return size;
}

void Printer::print(const Value& value) {
  for (Walk walk{value}; !walk.done() && !is_cut_short();) print_next(walk);
}

void Printer::print_next(Walk& walk) {
  if (walk.depth() > 0) {
    just_opened_ = walk.position() == 0;
    walk.is_member() ? begin_member(walk.name()) : begin_element();
  }
  const Value& value = walk.value();
  if (value.is_container()) {
    open(value.kind());
  } else if (value.is(Kind::String)) {
    print_string(value.string());
  } else {
    Scratch scratch;
    out_.append(text_of_word(value, scratch));
  }
  walk.advance([this](const Value& container) { close(container.kind()); });
}

void Printer::open(Kind container) {
  out_.append(container == Kind::Array ? "[" : "{");
  ++level_;
  just_opened_ = true;
}

void Printer::begin_element() {
  if (!std::exchange(just_opened_, false)) out_.append(",");
  break_line();
}

void Printer::begin_member(std::string_view name) {
  begin_element();
  print_string(name);
  out_.append(":");
  if (!is_cut_short()) out_.append(style_.space);
}

void Printer::close(Kind container) {
  --level_;
  if (!std::exchange(just_opened_, false)) break_line();
  out_.append(container == Kind::Array ? "]" : "}");
}

void Printer::print_string(std::string_view string) {
  out_.append("\"");
  while (true) {
    const size_t plain = std::ranges::find_if(string, needs_escape) - string.begin();
    out_.append(string.substr(0, plain));
    if (plain == string.size()) break;
    Scratch scratch;
    out_.append(escaped(string[plain], scratch));
    string.remove_prefix(plain + 1);
  }
  out_.append("\"");
}

void Printer::break_line() {
  if (!is_cut_short()) out_.append(style_.newline);
  if (style_.indent.empty()) return;
  for (int level = 0; level < level_ && !is_cut_short(); ++level) out_.append(style_.indent);
}

}  // namespace picket::node::json
