// The `cmsgpack` library: Lua values to and from MessagePack, on MsgPuck.

#include <array>
#include <climits>
#include <cmath>

#include <msgpuck.h>

#include "node/scripting/lua/machine.hpp"

namespace picket::node::lua {
namespace {

/// Deeper tables are packed as nil, which also ends a cycle.
constexpr int kMaxPackDepth = 16;
constexpr int kMaxUnpackDepth = 1000;
constexpr size_t kMaxPackedBytes = 512 << 20;
constexpr size_t kMaxPackedHeader = 9;

char* pack_number(char* at, double number) {
  if (std::abs(number) < 0x1p63 && number == std::trunc(number)) {
    const auto whole = static_cast<int64_t>(number);
    return whole < 0 ? mp_encode_int(at, whole) : mp_encode_uint(at, whole);
  }
  const auto narrow = static_cast<float>(number);
  return narrow == number ? mp_encode_float(at, narrow) : mp_encode_double(at, number);
}

void pack_value(lua_State* state, int index, int depth, Buffer& out);

/// A table is an array if its keys are exactly 1 to n.
void pack_table(lua_State* state, int table, int depth, Buffer& out) {
  uint32_t count = 0;
  double highest = 0;
  for (lua_pushnil(state); lua_next(state, table) != 0; lua_pop(state, 1), ++count) {
    const double key = lua_type(state, -2) == LUA_TNUMBER ? lua_tonumber(state, -2) : 0;
    highest = key >= 1 && key == std::trunc(key) ? std::max(highest, key) : INFINITY;
  }
  const int top = lua_gettop(state);
  char* at = out.reserve(kMaxPackedHeader);
  if (highest == count) {
    out.commit_to(mp_encode_array(at, count));
    for (uint32_t i = 1; i <= count; ++i) {
      lua_rawgeti(state, table, static_cast<int>(i));
      pack_value(state, top + 1, depth + 1, out);
      lua_pop(state, 1);
    }
    return;
  }
  out.commit_to(mp_encode_map(at, count));
  for (lua_pushnil(state); lua_next(state, table) != 0; lua_pop(state, 1)) {
    pack_value(state, top + 1, depth + 1, out);
    pack_value(state, top + 2, depth + 1, out);
  }
}

void pack_value(lua_State* state, int index, int depth, Buffer& out) {
  if (out.size() > std::min(kMaxPackedBytes, machine_of(state).budget / 2)) {
    luaL_error(state, "The value is too large to pack.");
  }
  const int type = lua_type(state, index);
  spend(state, 1);
  if (type == LUA_TTABLE && depth < kMaxPackDepth) {
    luaL_checkstack(state, 6, "nested tables");
    const int top = lua_gettop(state);
    pack_table(state, contents_of(state, index), depth, out);
    return lua_settop(state, top);
  }
  char* at = out.reserve(kMaxPackedHeader);
  if (type == LUA_TSTRING) {
    const std::string_view text = text_at(state, index);
    out.commit_to(mp_encode_strl(at, text.size()));
    out.append(text);
  } else if (type == LUA_TNUMBER) {
    out.commit_to(pack_number(at, lua_tonumber(state, index)));
  } else if (type == LUA_TBOOLEAN) {
    out.commit_to(mp_encode_bool(at, lua_toboolean(state, index) != 0));
  } else {
    out.commit_to(mp_encode_nil(at));
  }
}

int cmsgpack_pack(lua_State* state) {
  const int count = lua_gettop(state);
  if (count == 0) return luaL_argerror(state, 0, "MessagePack pack needs input.");
  Buffer out;
  for (int i = 1; i <= count; ++i) pack_value(state, i, 0, out);
  push(state, out.view());
  return 1;
}

/// Reads values from bytes that it does not trust.
class Unpacker {
 public:
  Unpacker(lua_State* state, std::string_view input) : state_(state), rest_(input) {}

  [[nodiscard]] size_t remaining() const { return rest_.size(); }

  void push_next(int depth) {
    if (depth > kMaxUnpackDepth) luaL_error(state_, "Too many nested values in input.");
    spend(state_, 1);
    luaL_checkstack(state_, 3,
                    "too many return values at once; use unpack_one or unpack_limit instead.");
    // MsgPuck's decoders do not check for the end, so they get a copy that is long enough.
    std::array<char, kMaxPackedHeader> header{};
    rest_.copy(header.data(), header.size());
    const char* at = header.data();
    const mp_type type = mp_typeof(header[0]);
    const uint32_t length = read_header(type, at);
    take(at - header.data());

    if (type == MP_STR || type == MP_BIN) push(state_, take(length));
    if (type != MP_ARRAY && type != MP_MAP) return;
    lua_newtable(state_);
    for (uint32_t i = 0; i < length; ++i) {
      type == MP_MAP ? push_next(depth + 1) : lua_pushnumber(state_, i + 1.0);
      push_next(depth + 1);
      lua_rawset(state_, -3);
    }
  }

 private:
  /// Pushes a scalar, or returns the length of anything else.
  uint32_t read_header(mp_type type, const char*& at) {
    switch (type) {
      case MP_STR:
        return mp_decode_strl(&at);
      case MP_BIN:
        return mp_decode_binl(&at);
      case MP_ARRAY:
        return mp_decode_array(&at);
      case MP_MAP:
        return mp_decode_map(&at);
      case MP_NIL:
        mp_decode_nil(&at);
        lua_pushnil(state_);
        return 0;
      case MP_BOOL:
        lua_pushboolean(state_, static_cast<int>(mp_decode_bool(&at)));
        return 0;
      case MP_UINT:
        lua_pushnumber(state_, static_cast<double>(mp_decode_uint(&at)));
        return 0;
      case MP_INT:
        lua_pushnumber(state_, static_cast<double>(mp_decode_int(&at)));
        return 0;
      case MP_FLOAT:
        lua_pushnumber(state_, mp_decode_float(&at));
        return 0;
      case MP_DOUBLE:
        lua_pushnumber(state_, mp_decode_double(&at));
        return 0;
      default:
        return luaL_error(state_, "Bad data format in input.");
    }
  }

  std::string_view take(size_t bytes) {
    if (bytes > rest_.size()) luaL_error(state_, "Missing bytes in input.");
    const std::string_view taken = rest_.substr(0, bytes);
    rest_.remove_prefix(bytes);
    return taken;
  }

  lua_State* state_;
  std::string_view rest_;
};

/// Pushes the offset to go on from (-1 at the end), then up to `limit` values.
int unpack_some(lua_State* state, int limit, int offset) {
  luaL_checkstring(state, 1);
  const std::string_view input = text_at(state, 1);
  const int size = static_cast<int>(input.size());
  if (offset < 0 || limit < 0) {
    return luaL_error(state, "Invalid request to unpack with offset of %d and limit of %d.", offset,
                      size);
  }
  if (offset > size) {
    return luaL_error(state, "Start offset %d greater than input length %d.", offset, size);
  }
  Unpacker unpacker{state, input.substr(offset)};
  int count = 0;
  for (; count < limit && unpacker.remaining() != 0; ++count) unpacker.push_next(0);
  const auto remaining = static_cast<int>(unpacker.remaining());
  lua_pushinteger(state, remaining == 0 ? -1 : size - remaining);
  lua_insert(state, -count - 1);
  return count + 1;
}

int cmsgpack_unpack(lua_State* state) { return unpack_some(state, INT_MAX, 0) - 1; }

int cmsgpack_unpack_one(lua_State* state) {
  return unpack_some(state, 1, luaL_optint(state, 2, 0));
}

int cmsgpack_unpack_limit(lua_State* state) {
  return unpack_some(state, luaL_checkint(state, 2), luaL_optint(state, 3, 0));
}

}  // namespace

void push_cmsgpack_library(lua_State* state) {
  static constexpr luaL_Reg kFunctions[] = {
      {"pack", cmsgpack_pack},
      {"unpack", cmsgpack_unpack},
      {"unpack_one", cmsgpack_unpack_one},
      {"unpack_limit", cmsgpack_unpack_limit},
      {nullptr, nullptr},
  };
  lua_newtable(state);
  luaL_register(state, nullptr, kFunctions);
  // Scripts test for the release whose interface this is.
  push(state, "cmsgpack");
  lua_setfield(state, -2, "_NAME");
  push(state, "lua-cmsgpack 0.4.0");
  lua_setfield(state, -2, "_VERSION");
}

}  // namespace picket::node::lua
