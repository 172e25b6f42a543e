#include "node/scripting/lua/pattern.hpp"

#include <algorithm>
#include <cctype>

#include "node/scripting/lua/machine.hpp"

namespace picket::node::lua {
namespace {

/// Whether `c` is one of what %`name` stands for.
bool is_in_class(unsigned char c, unsigned char name) {
  const auto verdict = [name](int found) { return (found != 0) == (std::islower(name) != 0); };
  // clang-format off
  switch (std::tolower(name)) {
    case 'a': return verdict(std::isalpha(c));
    case 'c': return verdict(std::iscntrl(c));
    case 'd': return verdict(std::isdigit(c));
    case 'l': return verdict(std::islower(c));
    case 'p': return verdict(std::ispunct(c));
    case 's': return verdict(std::isspace(c));
    case 'u': return verdict(std::isupper(c));
    case 'w': return verdict(std::isalnum(c));
    case 'x': return verdict(std::isxdigit(c));
    case 'z': return verdict(c == 0 ? 1 : 0);
    default: return c == name;
  }
  // clang-format on
}

/// `set` has its brackets.
bool is_in_set(unsigned char c, std::string_view set) {
  const bool negated = set[1] == '^';
  const auto byte = [set](size_t i) { return static_cast<unsigned char>(set[i]); };
  bool found = false;
  for (size_t i = negated ? 2 : 1; !found && i + 1 < set.size(); ++i) {
    if (set[i] == '%') {
      found = is_in_class(c, byte(++i));
    } else if (set[i + 1] == '-' && i + 3 < set.size()) {
      found = byte(i) <= c && c <= byte(i + 2);
      i += 2;
    } else {
      found = byte(i) == c;
    }
  }
  return found != negated;
}

bool starts_special(std::string_view rest) {
  return rest.size() > 1 && rest[0] == '%' &&
         (rest[1] == 'b' || rest[1] == 'f' || (rest[1] >= '0' && rest[1] <= '9'));
}

/// The length of the text up to the `close` that balances its first character, or 0.
size_t balanced_length(std::string_view text, char open, char close) {
  size_t depth = 1;
  for (size_t i = 1; i < text.size(); ++i) {
    if (text[i] == close && --depth == 0) return i + 1;
    if (text[i] != close && text[i] == open) ++depth;
  }
  return 0;
}

}  // namespace

PatternMatcher::PatternMatcher(lua_State* state, std::string_view subject, std::string_view pattern)
    // In Lua 5.1 a zero byte ends a pattern.
    : state_(state), subject_(subject), pattern_(pattern.substr(0, pattern.find('\0'))) {}

std::optional<size_t> PatternMatcher::match_at(size_t start) {
  start_ = start;
  capture_count_ = 0;
  return match(start, pattern_) ? std::optional{end_} : std::nullopt;
}

bool PatternMatcher::match(size_t at, std::string_view rest) {
  if (++depth_ > kMaxDepth) refuse("pattern too complex");
  spend(1);
  const bool matched = match_items(at, rest);
  --depth_;
  return matched;
}

bool PatternMatcher::match_items(size_t at, std::string_view rest) {
  while (!rest.empty() && rest != "$") {
    if (rest[0] == '(') return open_capture(at, rest.substr(1));
    if (rest[0] == ')') return close_capture(at, rest.substr(1));
    if (starts_special(rest)) {
      if (!take_special(at, rest)) return false;
      continue;
    }
    const std::string_view item = take_item(rest);
    const char next = rest.empty() ? '\0' : rest[0];
    if (next == '*' || next == '+' || next == '-') return repeat(at, item, next, rest.substr(1));
    if (next == '?') {
      rest.remove_prefix(1);
      if (accepts(item, at) && match(at + 1, rest)) return true;
    } else if (!accepts(item, at++)) {
      return false;
    }
  }
  end_ = at;
  return rest.empty() || at == subject_.size();
}

bool PatternMatcher::open_capture(size_t at, std::string_view rest) {
  if (capture_count_ == kMaxCaptures) refuse("too many captures");
  const bool position = rest.starts_with(')');
  captures_[capture_count_++] = {position ? Capture::Kind::Position : Capture::Kind::Open, at, at};
  if (match(at, rest.substr(position ? 1 : 0))) return true;
  --capture_count_;
  return false;
}

bool PatternMatcher::close_capture(size_t at, std::string_view rest) {
  int index = capture_count_ - 1;
  while (index >= 0 && captures_[index].kind != Capture::Kind::Open) --index;
  if (index < 0) refuse("invalid pattern capture");
  captures_[index] = {Capture::Kind::Closed, captures_[index].start, at};
  if (match(at, rest)) return true;
  captures_[index].kind = Capture::Kind::Open;
  return false;
}

bool PatternMatcher::repeat(size_t at, std::string_view item, char quantifier,
                            std::string_view rest) {
  if (quantifier == '-') {
    while (!match(at, rest)) {
      if (!accepts(item, at++)) return false;
    }
    return true;
  }
  size_t longest = 0;
  while (accepts(item, at + longest)) ++longest;
  for (size_t length = longest; length > 0; --length) {
    if (match(at + length, rest)) return true;
  }
  return quantifier == '*' && match(at, rest);
}

bool PatternMatcher::take_special(size_t& at, std::string_view& rest) {
  const char kind = rest[1];
  rest.remove_prefix(2);
  const std::string_view ahead = subject_.substr(at);
  if (kind == 'f') {
    if (!rest.starts_with('[')) refuse("missing '[' after '%f' in pattern");
    const std::string_view set = take_item(rest);
    spend(set.size());
    return !is_in_set(at > 0 ? subject_[at - 1] : 0, set) &&
           is_in_set(ahead.empty() ? 0 : ahead[0], set);
  }
  if (kind == 'b') {
    if (rest.size() < 2) refuse("unbalanced pattern");
    if (!ahead.starts_with(rest[0])) return false;
    const size_t length = balanced_length(ahead, rest[0], rest[1]);
    spend(length > 0 ? length : ahead.size());
    rest.remove_prefix(2);
    at += length;
    return length > 0;
  }
  const int index = kind - '1';
  if (index < 0 || index >= capture_count_ || captures_[index].kind == Capture::Kind::Open) {
    refuse("invalid capture index");
  }
  const Capture& capture = captures_[index];
  const std::string_view wanted = subject_.substr(capture.start, capture.end - capture.start);
  spend(wanted.size() + 1);
  at += wanted.size();
  return capture.kind == Capture::Kind::Closed && ahead.starts_with(wanted);
}

std::string_view PatternMatcher::take_item(std::string_view& rest) const {
  size_t length = 1;
  if (rest[0] == '%') {
    if (rest.size() == 1) refuse("malformed pattern (ends with '%')");
    length = 2;
  } else if (rest[0] == '[') {
    // The first member of a set may be a ']'.
    size_t next = rest.starts_with("[^") ? 2 : 1;
    for (const size_t first = next; next < rest.size() && (next == first || rest[next] != ']');) {
      next += rest[next] == '%' ? 2 : 1;
    }
    if (next >= rest.size()) refuse("malformed pattern (missing ']')");
    length = next + 1;
  }
  const std::string_view item = rest.substr(0, length);
  rest.remove_prefix(length);
  return item;
}

bool PatternMatcher::accepts(std::string_view item, size_t at) {
  spend(item.size());
  if (at >= subject_.size()) return false;
  if (item.size() == 1) return item[0] == '.' || item[0] == subject_[at];
  return item[0] == '%' ? is_in_class(subject_[at], item[1]) : is_in_set(subject_[at], item);
}

void PatternMatcher::spend(size_t steps) {
  steps_ += steps;
  if (steps_ >= kInstructionsPerHook) lua::spend(state_, std::exchange(steps_, 0));
}

void PatternMatcher::push_capture(int index) const {
  if (index == 0 && capture_count_ == 0)
    return push(state_, subject_.substr(start_, end_ - start_));
  if (index >= capture_count_) refuse("invalid capture index");
  const auto [kind, start, end] = captures_[index];
  if (kind == Capture::Kind::Open) refuse("unfinished capture");
  if (kind == Capture::Kind::Closed) return push(state_, subject_.substr(start, end - start));
  lua_pushinteger(state_, static_cast<lua_Integer>(start + 1));
}

int PatternMatcher::push_captures() const {
  const int count = std::max(capture_count_, 1);
  luaL_checkstack(state_, count, "too many captures");
  for (int index = 0; index < count; ++index) push_capture(index);
  return count;
}

void PatternMatcher::refuse(const char* problem) const {
  luaL_error(state_, "%s", problem);
  std::abort();
}

}  // namespace picket::node::lua
