#include "common/base/pattern.hpp"

#include <algorithm>
#include <cstring>

#include "common/base/text.hpp"

namespace picket {
namespace {

/// The most of a pattern that is tried again at each byte of a text.
constexpr size_t kMaxRetriedBytes = 1024;

/// Matches `c` against the class that starts at pattern[at], just after its '['; moves past it.
bool match_class(std::string_view pattern, size_t& at, char c, bool ignore_case) {
  const auto fold = [&](char x) { return ignore_case ? to_lower(x) : x; };
  const bool negated = at < pattern.size() && pattern[at] == '^';
  if (negated) ++at;
  bool found = false;
  for (; at < pattern.size() && pattern[at] != ']'; ++at) {
    if (pattern[at] == '\\' && at + 1 < pattern.size()) {
      found |= pattern[++at] == c;
    } else if (at + 2 < pattern.size() && pattern[at + 1] == '-') {
      const auto [low, high] = std::minmax({fold(pattern[at]), fold(pattern[at + 2])});
      found |= low <= fold(c) && fold(c) <= high;
      at += 2;
    } else {
      found |= fold(pattern[at]) == fold(c);
    }
  }
  if (at < pattern.size()) ++at;
  return found != negated;
}

/// Matches `c` against the element at pattern[at], which is not a star; moves past it.
bool match_element(std::string_view pattern, size_t& at, char c, bool ignore_case) {
  char wanted = pattern[at++];
  if (wanted == '?') return true;
  if (wanted == '[') return match_class(pattern, at, c, ignore_case);
  if (wanted == '\\' && at < pattern.size()) wanted = pattern[at++];
  return ignore_case ? to_lower(wanted) == to_lower(c) : wanted == c;
}

/// The part of a pattern up to its next star.
struct Stretch {
  explicit Stretch(std::string_view pattern) {
    while (length < pattern.size() && pattern[length] != '*') {
      is_plain &= pattern[length] != '?' && pattern[length] != '[';
      match_element(pattern, length, 0, false);
      letters += pattern[length - 1];
    }
    is_last = length == pattern.size();
  }

  /// Whether place_in() can tell where it belongs.
  [[nodiscard]] bool is_placeable() const { return is_plain || is_last; }

  /// The only place worth trying in `text`, found in linear time; npos if there is none.
  [[nodiscard]] size_t place_in(std::string_view text) const {
    if (letters.size() > text.size()) return std::string_view::npos;
    if (is_last) return text.size() - letters.size();
    const void* found = memmem(text.data(), text.size(), letters.data(), letters.size());
    if (found == nullptr) return std::string_view::npos;
    return static_cast<const char*>(found) - text.data();
  }

  /// What may be read again at each byte of a text, beyond one byte for each that is compared.
  [[nodiscard]] size_t retried_bytes() const {
    if (is_plain) return 0;
    return is_last ? length - letters.size() : length;
  }

  size_t length = 0;
  std::string letters;  ///< One for each byte that it matches: those very bytes if `is_plain`.
  bool is_plain = true;
  bool is_last = false;
};

}  // namespace

Status check_pattern(std::string_view pattern) {
  if (pattern.size() <= kMaxRetriedBytes) return {};
  for (Stretch stretch{pattern}; !stretch.is_last;) {
    pattern.remove_prefix(stretch.length + 1);
    stretch = Stretch{pattern};
    if (stretch.retried_bytes() > kMaxRetriedBytes) {
      return fail("ERR the pattern is too complex: a part with ? or [ after a * has over {} bytes",
                  kMaxRetriedBytes);
    }
  }
  return {};
}

bool glob_match(std::string_view pattern, std::string_view text, bool ignore_case) {
  if (ignore_case && std::min(pattern.size(), text.size()) > kMaxRetriedBytes) {
    return glob_match(to_lower(pattern), to_lower(text), false);
  }
  // Only the latest star ever needs to take more text, so there is one place to return to.
  size_t after_star = std::string_view::npos;
  size_t star_end = 0;
  size_t at = 0;
  for (size_t next = 0; next < text.size();) {
    if (at < pattern.size() && pattern[at] == '*') {
      after_star = ++at;
      star_end = next;
      if (at == pattern.size()) return true;
      // With a short pattern or a short text, trying every place is quick.
      if (std::min(pattern.size() - at, text.size() - next) <= kMaxRetriedBytes) continue;
      if (const Stretch stretch{pattern.substr(at)}; stretch.is_placeable()) {
        const size_t place = stretch.place_in(text.substr(next));
        if (place == std::string_view::npos) return false;
        next += place;
        after_star = std::string_view::npos;
      }
    } else if (at < pattern.size() && match_element(pattern, at, text[next], ignore_case)) {
      ++next;
    } else if (after_star != std::string_view::npos) {
      at = after_star;
      next = ++star_end;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', at) == std::string_view::npos;
}

}  // namespace picket
