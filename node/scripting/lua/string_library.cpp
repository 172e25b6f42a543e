// The functions of Lua's string library that take a pattern, over PatternMatcher.

#include <algorithm>
#include <cstring>

#include "node/scripting/lua/machine.hpp"
#include "node/scripting/lua/pattern.hpp"

namespace picket::node::lua {
namespace {

std::string_view string_argument(lua_State* state, int index) {
  size_t size = 0;
  const char* text = luaL_checklstring(state, index, &size);
  return {text, size};
}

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

}  // namespace

void replace_pattern_functions(lua_State* state) {
  static constexpr luaL_Reg kFunctions[] = {{"find", search_pattern<true>},
                                            {"match", search_pattern<false>},
                                            {"gmatch", iterate_matches},
                                            {"gsub", substitute_matches},
                                            {nullptr, nullptr}};
  luaL_register(state, LUA_STRLIBNAME, kFunctions);
  lua_pop(state, 1);
}

}  // namespace picket::node::lua
