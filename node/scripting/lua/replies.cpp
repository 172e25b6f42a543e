// Converts between RESP and Lua values, by the rules that Redis documents for scripts.

#include <cmath>
#include <cstdlib>

#include "common/base/numbers.hpp"
#include "common/resp/reply_parser.hpp"
#include "node/scripting/lua/machine.hpp"

namespace picket::node::lua {
namespace {

/// Leaves room for the arrays that EXEC and the proxy may put around a script's reply.
constexpr int kMaxResultDepth = resp::kMaxReplyDepth - 8;
constexpr size_t kMaxResultBytes = size_t{1} << 30;

void wrap_in_table(lua_State* state, const char* field) {
  lua_createtable(state, 0, 1);
  lua_insert(state, -2);
  lua_setfield(state, -2, field);
}

void push_value(lua_State* state, const resp::Value& value);

void push_aggregate(lua_State* state, const resp::Value& value) {
  using enum resp::Value::Type;
  const int count = static_cast<int>(value.elements.size());
  if (value.type != Map && value.type != Set) {
    lua_createtable(state, count, 0);
    for (int i = 0; i < count; ++i) {
      spend(state, 1);
      push_value(state, value.elements[i]);
      lua_rawseti(state, -2, i + 1);
    }
    return;
  }
  lua_newtable(state);
  for (int i = 0; i < count; ++i) {
    spend(state, 1);
    push_value(state, value.elements[i]);
    value.type == Map ? push_value(state, value.elements[++i]) : lua_pushboolean(state, 1);
    lua_rawset(state, -3);
  }
  wrap_in_table(state, value.type == Map ? "map" : "set");
}

void push_value(lua_State* state, const resp::Value& value) {
  using enum resp::Value::Type;
  luaL_checkstack(state, 4, "nested replies");
  switch (value.type) {
    case Bulk:
      return push(state, value.text);
    case Integer:
      return lua_pushnumber(state, static_cast<double>(value.integer));
    case Simple:
      return push_tagged(state, "ok", value.text);
    case Error:
      push_tagged(state, "err", value.text);
      // Redis's own note, which a script that walks or encodes the table comes across.
      lua_pushboolean(state, 1);
      return lua_setfield(state, -2, "ignore_error_stats_update");
    case BigNumber:
      return push_tagged(state, "big_number", value.text);
    case Null:
      return value.bytes[0] == '_' ? lua_pushnil(state) : lua_pushboolean(state, 0);
    case Boolean:
      return lua_pushboolean(state, static_cast<int>(value.integer));
    case Real:
      lua_pushnumber(state, to_double(value.text).value_or(NAN));
      return wrap_in_table(state, "double");
    case Verbatim: {
      // After the header come three letters for the format, a colon, and the text.
      const std::string_view body = value.bytes.substr(value.bytes.find('\n') + 1);
      push_tagged(state, "format", body.substr(0, 3));
      push(state, body.substr(4, body.size() - 6));
      lua_setfield(state, -2, "string");
      return wrap_in_table(state, "verbatim_string");
    }
    default:
      return push_aggregate(state, value);
  }
}

/// Writes what a script returned. Each function leaves the stack as it found it, or higher.
class ResultWriter {
 public:
  ResultWriter(lua_State* state, resp::Writer& reply)
      : state_(state), reply_(reply), limit_(reply.mark() + kMaxResultBytes) {}

  Status write(int index, int depth) {
    // A table may contain itself, or the same table many times over.
    if (depth > kMaxResultDepth) return fail("ERR reached lua stack limit");
    if (reply_.mark() > limit_) return fail("ERR the script's reply is too large");
    switch (lua_type(state_, index)) {
      case LUA_TSTRING:
        reply_.bulk(text_at(state_, index));
        break;
      case LUA_TNUMBER:
        write_number(lua_tonumber(state_, index));
        break;
      case LUA_TBOOLEAN:
        write_boolean(lua_toboolean(state_, index) != 0);
        break;
      case LUA_TTABLE:
        return write_table(index, depth);
      default:
        reply_.null();
    }
    return {};
  }

 private:
  void write_number(double number) {
    reply_.integer(std::abs(number) < 0x1p63 ? static_cast<int64_t>(number) : INT64_MIN);
  }

  void write_boolean(bool value) {
    if (machine_of(state_).protocol == resp::Protocol::Resp3) return reply_.boolean(value);
    value ? reply_.integer(1) : reply_.null();
  }

  void write_big_number(std::string digits) {
    for (char& c : digits) c = c == '\r' || c == '\n' ? ' ' : c;
    reply_.resp3() ? reply_.raw("(" + digits + "\r\n") : reply_.bulk(digits);
  }

  void write_verbatim(std::string_view format, std::string_view text) {
    if (!reply_.resp3()) return reply_.bulk(text);
    std::string padded{format};
    padded.resize(3, ' ');
    reply_.raw(fmt::format("={}\r\n{}:{}\r\n", text.size() + 4, padded, text));
  }

  /// Pushes the field if it has that type.
  bool has(int table, const char* field, int type) {
    if (push_field(state_, table, field) == type) return true;
    lua_pop(state_, 1);
    return false;
  }

  Status write_table(int table, int depth) {
    luaL_checkstack(state_, 8, "nested tables");
    const int top = lua_gettop(state_);
    if (has(table, "err", LUA_TSTRING)) {
      // A whole reply that is an error counts as the command's failure.
      if (depth == 0) return fail(text_at(state_, -1));
      reply_.error(text_at(state_, -1));
    } else if (has(table, "ok", LUA_TSTRING)) {
      reply_.simple(text_at(state_, -1));
    } else if (has(table, "double", LUA_TNUMBER)) {
      reply_.real(lua_tonumber(state_, -1));
    } else if (has(table, "big_number", LUA_TSTRING)) {
      write_big_number(std::string(text_at(state_, -1)));
    } else if (has(table, "verbatim_string", LUA_TTABLE) && has(top + 1, "format", LUA_TSTRING) &&
               has(top + 1, "string", LUA_TSTRING)) {
      write_verbatim(text_at(state_, -2), text_at(state_, -1));
    } else if (const bool is_map = has(table, "map", LUA_TTABLE);
               is_map || has(table, "set", LUA_TTABLE)) {
      TRY(write_entries(contents_of(state_, lua_gettop(state_)), is_map, depth));
    } else {
      TRY(write_array(table, depth));
    }
    lua_settop(state_, top);
    return {};
  }

  Status write_entries(int table, bool with_values, int depth) {
    const size_t mark = reply_.mark();
    size_t count = 0;
    for (lua_pushnil(state_); lua_next(state_, table) != 0; lua_pop(state_, 1), ++count) {
      TRY(write(table + 1, depth + 1));
      if (with_values) TRY(write(table + 2, depth + 1));
    }
    with_values ? reply_.map_at(mark, count) : reply_.set_at(mark, count);
    return {};
  }

  /// An array ends at its first nil.
  Status write_array(int table, int depth) {
    const size_t mark = reply_.mark();
    int count = 0;
    for (lua_rawgeti(state_, table, 1); !lua_isnil(state_, -1);) {
      TRY(write(lua_gettop(state_), depth + 1));
      lua_pop(state_, 1);
      lua_rawgeti(state_, table, ++count + 1);
    }
    reply_.array_at(mark, count);
    return {};
  }

  lua_State* state_;
  resp::Writer& reply_;
  size_t limit_;
};

}  // namespace

void push_tagged(lua_State* state, const char* field, std::string_view text) {
  push(state, text);
  wrap_in_table(state, field);
}

void raise(lua_State* state, std::string_view message) {
  push_tagged(state, "err", message);
  lua_error(state);
  std::abort();
}

void push_reply(lua_State* state, std::string_view bytes) {
  const auto value = resp::parse_reply(bytes);
  if (!value) raise(state, "ERR the command gave no reply that a script can read");
  push_value(state, *value);
}

Status write_reply(lua_State* state, resp::Writer& reply) {
  return ResultWriter{state, reply}.write(lua_gettop(state), 0);
}

}  // namespace picket::node::lua
