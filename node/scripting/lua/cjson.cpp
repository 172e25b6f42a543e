// The `cjson` library: Lua CJSON, with a bounded encoder and Redis's option to mark decoded arrays.

#include "node/scripting/lua/json_encoder.hpp"
#include "node/scripting/lua/machine.hpp"

extern "C" int luaopen_cjson(lua_State* state);

namespace picket::node::lua {
namespace {

/// A decoded [] looks like a decoded {}. So this gives every array of `json`, which is valid, one
/// more element at its end.
std::string with_padded_arrays(std::string_view json) {
  std::string padded;
  bool in_string = false;
  bool escaped = false;
  char previous = 0;
  for (const char c : json) {
    if (!in_string && c == ']') padded += previous == '[' ? "0" : ",0";
    if (c == '"' && !escaped) in_string = !in_string;
    escaped = c == '\\' && !escaped;
    if (c > ' ') previous = c;
    padded += c;
  }
  return padded;
}

/// Swaps the padding for the mark, in the value on top of the stack and all below it.
void mark_padded_arrays(lua_State* state) {
  if (!lua_istable(state, -1)) return;
  luaL_checkstack(state, 4, "nested tables");
  if (const auto length = static_cast<int>(lua_objlen(state, -1)); length > 0) {
    lua_pushnil(state);
    lua_rawseti(state, -2, length);
    lua_createtable(state, 0, 1);
    lua_pushboolean(state, 1);
    lua_setfield(state, -2, kJsonArrayMark);
    lua_setmetatable(state, -2);
  }
  for (lua_pushnil(state); lua_next(state, -2) != 0; lua_pop(state, 1)) mark_padded_arrays(state);
}

/// The option is kept beside the module's other settings, in the environment of their userdata.
bool marks_arrays(lua_State* state) {
  lua_getfenv(state, lua_upvalueindex(1));
  lua_rawgeti(state, -1, 1);
  const bool marks = lua_toboolean(state, -1) != 0;
  lua_pop(state, 2);
  return marks;
}

int decode_json(lua_State* state) {
  call_stock(state);
  spend(state, lua_objlen(state, 1) / 8);
  if (!marks_arrays(state)) return 1;
  push(state, with_padded_arrays(text_at(state, 1)));
  lua_replace(state, 1);
  lua_settop(state, 1);
  call_stock(state);
  mark_padded_arrays(state);
  return 1;
}

int decode_array_with_array_mt(lua_State* state) {
  static constexpr const char* kChoices[] = {"off", "on", nullptr};
  luaL_argcheck(state, lua_gettop(state) <= 1, 2, "found too many arguments");
  if (!lua_isnoneornil(state, 1)) {
    const int on = lua_isboolean(state, 1) ? lua_toboolean(state, 1)
                                           : luaL_checkoption(state, 1, nullptr, kChoices);
    lua_getfenv(state, lua_upvalueindex(1));
    lua_pushboolean(state, on);
    lua_rawseti(state, -2, 1);
  }
  lua_pushboolean(state, static_cast<int>(marks_arrays(state)));
  return 1;
}

int new_json_module(lua_State* state) {
  push_cjson_library(state);
  return 1;
}

}  // namespace

void push_cjson_library(lua_State* state) {
  static constexpr luaL_Reg kFunctions[] = {{"decode", decode_json}, {"new", new_json_module}};
  push_stock_library(state, luaopen_cjson);

  lua_getfield(state, -1, "decode");
  lua_getupvalue(state, -1, 1);
  lua_newtable(state);
  lua_setfenv(state, -2);
  lua_pushcclosure(state, decode_array_with_array_mt, 1);
  lua_setfield(state, -3, "decode_array_with_array_mt");
  lua_pop(state, 1);

  amend(state, kFunctions);
  push_json_encoder(state);
  lua_setfield(state, -2, "encode");
}

}  // namespace picket::node::lua
