// Lua's string library: the functions that take a pattern, over PatternMatcher, and a `rep` and a
// `format` that accept what later versions of Lua do.

#include <algorithm>
#include <cstring>

#include <fmt/printf.h>

#include "node/scripting/lua/machine.hpp"
#include "node/scripting/lua/pattern.hpp"

namespace picket::node::lua {
namespace {

/// The third argument, which counts from 1 or from the end, as an index.
size_t search_start(lua_State* state, std::string_view subject) {
  const lua_Integer given = luaL_optinteger(state, 3, 1);
  const lua_Integer size = std::ssize(subject);
  return std::clamp<lua_Integer>(given < 0 ? size + given : given - 1, 0, size);
}

bool take_anchor(std::string_view& pattern) {
  const bool anchored = pattern.starts_with('^');
  if (anchored) pattern.remove_prefix(1);
  return anchored;
}

int push_span(lua_State* state, size_t start, size_t end) {
  lua_pushinteger(state, static_cast<lua_Integer>(start + 1));
  lua_pushinteger(state, static_cast<lua_Integer>(end));
  return 2;
}

int push_no_match(lua_State* state) {
  lua_pushnil(state);
  return 1;
}

/// string.find if `kSpan`, else string.match.
template <bool kSpan>
int search_pattern(lua_State* state) {
  const std::string_view subject = string_argument(state, 1);
  std::string_view pattern = string_argument(state, 2);
  const size_t first = search_start(state, subject);
  if (kSpan && (lua_toboolean(state, 4) != 0 || !std::strpbrk(pattern.data(), "^$*+?.([%-"))) {
    // Unlike string_view::find, this takes linear time.
    const auto* found = static_cast<const char*>(
        ::memmem(subject.data() + first, subject.size() - first, pattern.data(), pattern.size()));
    if (found == nullptr) return push_no_match(state);
    return push_span(state, found - subject.data(), found - subject.data() + pattern.size());
  }
  const size_t last = take_anchor(pattern) ? first : subject.size();
  PatternMatcher matcher{state, subject, pattern};
  for (size_t start = first; start <= last; ++start) {
    const std::optional<size_t> end = matcher.match_at(start);
    if (!end) continue;
    if (!kSpan) return matcher.push_captures();
    const int span = push_span(state, start, *end);
    return span + (matcher.capture_count() > 0 ? matcher.push_captures() : 0);
  }
  return push_no_match(state);
}

/// Its upvalues are the subject, the pattern and where to go on.
int next_match(lua_State* state) {
  const std::string_view subject = text_at(state, lua_upvalueindex(1));
  PatternMatcher matcher{state, subject, text_at(state, lua_upvalueindex(2))};
  for (size_t start = lua_tointeger(state, lua_upvalueindex(3)); start <= subject.size(); ++start) {
    const std::optional<size_t> end = matcher.match_at(start);
    if (!end) continue;
    lua_pushinteger(state, static_cast<lua_Integer>(std::max(*end, start + 1)));
    lua_replace(state, lua_upvalueindex(3));
    return matcher.push_captures();
  }
  return 0;
}

int iterate_matches(lua_State* state) {
  string_argument(state, 1);
  string_argument(state, 2);
  lua_settop(state, 2);
  lua_pushinteger(state, 0);
  lua_pushcclosure(state, next_match, 3);
  return 1;
}

constexpr int kReplacement = 3;

void expand_template(lua_State* state, const PatternMatcher& matcher, std::string_view whole,
                     luaL_Buffer& out) {
  for (std::string_view rest = text_at(state, kReplacement); !rest.empty();) {
    const size_t literal = std::min(rest.find('%'), rest.size());
    luaL_addlstring(&out, rest.data(), literal);
    if (literal == rest.size()) return;
    const char name = literal + 1 < rest.size() ? rest[literal + 1] : '\0';
    rest.remove_prefix(std::min(literal + 2, rest.size()));
    if (name >= '1' && name <= '9') {
      matcher.push_capture(name - '1');
    } else {
      push(state, name == '0' ? whole : std::string_view{&name, 1});
    }
    luaL_addvalue(&out);
  }
}

void append_replacement(lua_State* state, const PatternMatcher& matcher, std::string_view whole,
                        luaL_Buffer& out) {
  spend(state, kStepsPerCall);
  if (lua_isfunction(state, kReplacement)) {
    lua_pushvalue(state, kReplacement);
    lua_call(state, matcher.push_captures(), 1);
  } else if (lua_istable(state, kReplacement)) {
    matcher.push_capture(0);
    lua_gettable(state, kReplacement);
  } else {
    return expand_template(state, matcher, whole, out);
  }
  if (lua_toboolean(state, -1) == 0) {
    lua_pop(state, 1);
    push(state, whole);
  } else if (lua_isstring(state, -1) == 0) {
    luaL_error(state, "invalid replacement value (a %s)", luaL_typename(state, -1));
  }
  luaL_addvalue(&out);
}

int substitute_matches(lua_State* state) {
  const std::string_view subject = string_argument(state, 1);
  std::string_view pattern = string_argument(state, 2);
  const lua_Integer most = luaL_optinteger(state, 4, std::ssize(subject) + 1);
  const bool callable = lua_isfunction(state, kReplacement) || lua_istable(state, kReplacement);
  if (!callable && lua_isstring(state, kReplacement) == 0) {
    luaL_argerror(state, kReplacement, "string/function/table expected");
  }
  const size_t last = take_anchor(pattern) ? 0 : subject.size();
  PatternMatcher matcher{state, subject, pattern};
  luaL_Buffer out;
  luaL_buffinit(state, &out);
  lua_Integer count = 0;
  size_t copied = 0;
  for (size_t start = 0; start <= last && count < most;) {
    const std::optional<size_t> end = matcher.match_at(start);
    if (end) {
      luaL_addlstring(&out, subject.data() + copied, start - copied);
      append_replacement(state, matcher, subject.substr(start, *end - start), out);
      copied = *end;
      ++count;
    }
    start = std::max(end.value_or(0), start + 1);
  }
  luaL_addlstring(&out, subject.data() + copied, subject.size() - copied);
  luaL_pushresult(&out);
  lua_pushinteger(state, count);
  return 2;
}

/// Takes a separator as its third argument.
int repeat_string(lua_State* state) {
  const std::string_view text = string_argument(state, 1);
  const lua_Integer count = luaL_checkinteger(state, 2);
  const std::string_view separator = lua_isstring(state, 3) != 0 ? text_at(state, 3) : "";
  const size_t period = text.size() + separator.size();
  if (count <= 0 || period == 0) {
    push(state, "");
    return 1;
  }
  // One period too many for the budget is enough to be refused, and cannot overflow.
  const size_t size = period * std::min<size_t>(count, machine_of(state).budget / period + 1);
  auto* bytes = static_cast<char*>(lua_newuserdata(state, size));
  std::ranges::copy(separator, std::ranges::copy(text, bytes).out);
  for (size_t done = period; done < size; done *= 2) {
    std::memcpy(bytes + done, bytes, std::min(done, size - done));
  }
  push(state, {bytes, size - separator.size()});
  spend(state, size / 8);
  return 1;
}

/// The length of the conversion, such as "%-5.2f", that `format` starts with; 0 if it is malformed.
size_t conversion_length(std::string_view format) {
  size_t length = 1;
  const auto skip = [&](std::string_view among, size_t most) {
    const size_t start = length;
    length = std::min({format.find_first_not_of(among, start), start + most, format.size()});
    return length > start;
  };
  skip("-+ #0", 5);
  skip("0123456789", 2);
  if (skip(".", 1)) skip("0123456789", 2);
  return length < format.size() ? length + 1 : 0;
}

void push_address(lua_State* state, const char* prefix, int index) {
  const void* address = lua_topointer(state, index);
  lua_pushfstring(state, address != nullptr ? "%s%p" : "%sNULL", prefix, address);
}

/// Pushes what `tostring` gives for a value that is no string or number.
void push_description(lua_State* state, int index) {
  if (luaL_callmeta(state, index, "__tostring") != 0) return;
  if (lua_isnil(state, index)) return push(state, "nil");
  if (lua_isboolean(state, index))
    return push(state, lua_toboolean(state, index) ? "true" : "false");
  push_address(state, fmt::format("{}: ", luaL_typename(state, index)).c_str(), index);
}

/// Turns into strings the arguments that stock Lua would refuse: any value for %s and %q, and those
/// of %a, %A, %F and %p, which become %s.
int format_string(lua_State* state) {
  const std::string_view format = string_argument(state, 1);
  std::string plain;
  size_t copied = 0;
  int argument = 1;
  for (size_t at = format.find('%'); at != std::string_view::npos; at = format.find('%', at)) {
    const std::string_view conversion = format.substr(at, conversion_length(format.substr(at)));
    if (conversion.empty() || (conversion != "%%" && ++argument > lua_gettop(state))) break;
    const size_t start = std::exchange(at, at + conversion.size());
    const char kind = conversion.back();
    if ((kind == 's' || kind == 'q') && lua_isstring(state, argument) == 0) {
      push_description(state, argument);
    } else if (kind == 'p') {
      push_address(state, "", argument);
      plain.append(format.substr(copied, at - 1 - copied)).append("s");
      copied = at;
    } else if (kind == 'a' || kind == 'A' || kind == 'F') {
      push(state, fmt::sprintf(conversion, luaL_checknumber(state, argument)));
      plain.append(format.substr(copied, start - copied)).append("%s");
      copied = at;
    } else {
      continue;
    }
    lua_replace(state, argument);
  }
  if (copied > 0) {
    push(state, plain.append(format.substr(copied)));
    lua_replace(state, 1);
  }
  return call_stock(state);
}

}  // namespace

void push_string_library(lua_State* state) {
  static constexpr luaL_Reg kFunctions[] = {
      {"find", search_pattern<true>}, {"format", format_string},
      {"gfind", iterate_matches},     {"gmatch", iterate_matches},
      {"gsub", substitute_matches},   {"match", search_pattern<false>},
      {"rep", repeat_string}};
  push_stock_library(state, luaopen_string);
  amend(state, kFunctions);
}

}  // namespace picket::node::lua
