// Compiling source text as Redis's build of Lua does.

#include <algorithm>

#include "node/scripting/lua/machine.hpp"

namespace picket::node::lua {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

/// The number of '=' in the long bracket, such as "[==[", that `text` starts with.
std::optional<size_t> bracket_level(std::string_view text) {
  if (!text.starts_with('[')) return std::nullopt;
  const size_t end = text.find_first_not_of('=', 1);
  if (end == kNowhere || text[end] != '[') return std::nullopt;
  return end - 1;
}

/// The length of the quoted string, line comment or single character that `text` starts with.
size_t plain_token_length(std::string_view text) {
  if (text.starts_with("--")) return bracket_level(text.substr(2)) ? 2 : text.find_first_of("\r\n");
  if (text[0] != '"' && text[0] != '\'') return 1;
  size_t end = 1;
  while (end < text.size() && text[end] != text[0]) end += text[end] == '\\' ? 2 : 1;
  return end + 1;
}

/// Turns each [[...]] into [=[...]=], with more '=' than any ']' inside it is followed by.
std::string with_levelled_brackets(std::string_view source) {
  std::string result;
  while (!source.empty()) {
    const std::optional<size_t> level = bracket_level(source);
    if (!level) {
      const std::string_view token = source.substr(0, plain_token_length(source));
      result += token;
      source.remove_prefix(token.size());
      continue;
    }
    const size_t bracket = *level + 2;
    const size_t end = source.find("]" + std::string(*level, '=') + "]", bracket);
    const std::string_view body = source.substr(bracket, end - bracket);
    const std::string signs(*level > 0 ? *level : std::ranges::count(body, '=') + 1, '=');
    result.append("[").append(signs).append("[").append(body);
    if (end == kNowhere) break;
    result.append("]").append(signs).append("]");
    source.remove_prefix(end + bracket);
  }
  return result;
}

}  // namespace

int load_source(lua_State* state, std::string_view source, const char* name) {
  // Lua knows bytecode by its first byte. After a blank, that byte is a syntax error.
  if (source.starts_with(LUA_SIGNATURE[0])) source = " " LUA_SIGNATURE;
  // The parser does not hold on to the name until it has begun to read.
  lua_pushstring(state, name);
  int outcome = luaL_loadbuffer(state, source.data(), source.size(), name);
  // Debian's build refuses a "[[" inside a long string or comment, for the sake of Lua 5.0.
  if (outcome != 0 && text_at(state, -1).ends_with("nesting of [[...]] is deprecated near '['")) {
    lua_pop(state, 1);
    const std::string levelled = with_levelled_brackets(source);
    outcome = luaL_loadbuffer(state, levelled.data(), levelled.size(), name);
  }
  lua_remove(state, -2);
  return outcome;
}

}  // namespace picket::node::lua
