// Lua's global functions and coroutines, amended to respect read-only views, to let a script be
// killed, and to accept what later versions of Lua do.

#include <algorithm>
#include <climits>

#include "node/scripting/lua/machine.hpp"

namespace picket::node::lua {
namespace {

int read_through_view(lua_State* state) {
  if (lua_istable(state, 1) && push_behind_view(state, 1)) lua_replace(state, 1);
  return call_stock(state);
}

int write_unless_view(lua_State* state) {
  if (lua_istable(state, 1)) check_writable(state, 1);
  return call_stock(state);
}

int next_behind_view(lua_State* state) {
  lua_settop(state, 2);
  luaL_argcheck(state, push_behind_view(state, 1), 1, "read-only table expected");
  lua_pushvalue(state, 2);
  return lua_next(state, -2) != 0 ? 2 : 0;
}

int base_pairs(lua_State* state) {
  if (!lua_istable(state, 1) || !push_behind_view(state, 1)) return call_stock(state);
  lua_pushcfunction(state, next_behind_view);
  lua_pushvalue(state, 1);
  lua_pushnil(state);
  return 3;
}

/// A view's own metatable would give away the table behind it.
int base_getmetatable(lua_State* state) {
  if (!lua_istable(state, 1) || !push_behind_view(state, 1)) return call_stock(state);
  if (luaL_getmetafield(state, -1, "__metatable") == 0) lua_pushnil(state);
  return 1;
}

/// Stock Lua's count of the results overflows.
int base_unpack(lua_State* state) {
  luaL_checktype(state, 1, LUA_TTABLE);
  const int64_t first = luaL_optint(state, 2, 1);
  const int64_t last = luaL_optint(state, 3, lua_objlen(state, 1));
  const int64_t count = std::max<int64_t>(last - first + 1, 0);
  if (count >= INT_MAX || lua_checkstack(state, static_cast<int>(count)) == 0) {
    return luaL_error(state, "too many results to unpack");
  }
  for (int64_t i = first; i <= last; ++i) lua_rawgeti(state, 1, static_cast<int>(i));
  return static_cast<int>(count);
}

/// The collector's pace is not one script's to change for all the others.
int base_collectgarbage(lua_State* state) {
  const std::string_view option = luaL_optstring(state, 1, "collect");
  if (option == "isrunning") {
    lua_pushboolean(state, 1);
  } else if (option == "stop") {
    lua_pushinteger(state, 0);
  } else if (option == "setpause" || option == "setstepmul") {
    lua_pushinteger(state, option == "setpause" ? LUAI_GCPAUSE : LUAI_GCMUL);
  } else {
    if (option != "count") spend(state, machine_of(state).memory);
    return call_stock(state);
  }
  return 1;
}

/// Returns the pieces that the function in its argument gives, joined.
int read_pieces(lua_State* state) {
  luaL_Buffer source;
  luaL_buffinit(state, &source);
  while (true) {
    spend(state, kStepsPerCall);
    lua_pushvalue(state, 1);
    lua_call(state, 0, 1);
    if (!lua_isnil(state, -1) && lua_isstring(state, -1) == 0) {
      return luaL_error(state, "reader function must return a string");
    }
    if (text_at(state, -1).empty()) break;
    luaL_addvalue(&source);
  }
  lua_pop(state, 1);
  luaL_pushresult(&source);
  return 1;
}

/// Both load and loadstring take a string or a function. The function is read to its end first,
/// since Lua's parser is not safe against a script that runs beside it.
int base_load(lua_State* state) {
  const bool in_pieces = lua_isfunction(state, 1);
  const char* name = luaL_optstring(state, 2, in_pieces ? "=(load)" : luaL_checkstring(state, 1));
  int outcome = 0;
  if (in_pieces) {
    lua_pushcfunction(state, read_pieces);
    lua_pushvalue(state, 1);
    outcome = lua_pcall(state, 1, 1, 0);
  }
  if (outcome == 0) {
    const std::string_view source = string_argument(state, in_pieces ? -1 : 1);
    spend(state, source.size());
    outcome = load_source(state, source, name);
  }
  if (outcome == 0) return 1;
  lua_pushnil(state);
  lua_insert(state, -2);
  return 2;
}

/// Returns a protected call's verdict, and all that is above `base` on the stack.
int finish_protected(lua_State* state, int outcome, int base) {
  // This also passes on the error that ends a script.
  spend(state, kStepsPerCall);
  luaL_checkstack(state, 1, "too many results");
  lua_pushboolean(state, static_cast<int>(outcome == 0));
  lua_insert(state, base + 1);
  return lua_gettop(state) - base;
}

int base_pcall(lua_State* state) {
  luaL_checkany(state, 1);
  const int outcome = lua_pcall(state, lua_gettop(state) - 1, LUA_MULTRET, 0);
  // A script that catches a command's error gets its text.
  if (outcome != 0 && lua_istable(state, 1)) {
    push_field(state, 1, "err");
    if (lua_isstring(state, 2) != 0) lua_remove(state, 1);
  }
  return finish_protected(state, outcome, 0);
}

/// No hook runs in the handler of an error that a hook raised, so nothing could stop that handler.
int handle_unless_aborted(lua_State* state) {
  if (!machine_of(state).abort_reason.empty()) return 1;
  lua_pushvalue(state, lua_upvalueindex(1));
  lua_insert(state, 1);
  lua_call(state, 1, 1);
  return 1;
}

/// Passes any further arguments on to the function.
int base_xpcall(lua_State* state) {
  luaL_checkany(state, 2);
  lua_pushvalue(state, 2);
  if (lua_isfunction(state, 2)) lua_pushcclosure(state, handle_unless_aborted, 1);
  lua_remove(state, 2);
  lua_insert(state, 1);
  return finish_protected(state, lua_pcall(state, lua_gettop(state) - 2, LUA_MULTRET, 1), 1);
}

/// Also takes a native function, which stock Lua refuses.
int start_coroutine(lua_State* state) {
  // Each coroutine counts its instructions from zero, so short ones would never reach the hook.
  spend(state, kInstructionsPerHook);
  if (lua_iscfunction(state, 1) != 0) {
    constexpr std::string_view kRelay =
        "local body = ... return function(...) return body(...) end";
    if (load_source(state, kRelay, "=coroutine") != 0) return lua_error(state);
    lua_pushvalue(state, 1);
    lua_call(state, 1, 1);
    lua_replace(state, 1);
  }
  return call_stock(state);
}

}  // namespace

void push_base_library(lua_State* state) {
  static constexpr luaL_Reg kFunctions[] = {
      {"collectgarbage", base_collectgarbage},
      {"getmetatable", base_getmetatable},
      {"load", base_load},
      {"loadstring", base_load},
      {"next", read_through_view},
      {"pairs", base_pairs},
      {"pcall", base_pcall},
      {"rawget", read_through_view},
      {"rawset", write_unless_view},
      {"setmetatable", write_unless_view},
      {"unpack", base_unpack},
      {"xpcall", base_xpcall},
  };
  push_stock_library(state, luaopen_base);
  amend(state, kFunctions);
}

void push_coroutine_library(lua_State* state) {
  static constexpr luaL_Reg kFunctions[] = {{"create", start_coroutine}, {"wrap", start_coroutine}};
  // The base library has opened it.
  lua_getglobal(state, LUA_COLIBNAME);
  amend(state, kFunctions);
}

}  // namespace picket::node::lua
