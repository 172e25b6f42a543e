// What a script can see. Stock Lua has no read-only tables, so every table that scripts share is an
// empty view, which reads from a hidden table and refuses writes.

#include <initializer_list>

#include "node/scripting/lua/machine.hpp"

namespace picket::node::lua {
namespace {

constexpr const char* kReadOnly = "Attempt to modify a readonly table";

/// Its address, which no script can get hold of, is the first element of a view's metatable.
char view_mark;

// The upvalues of a function that amend() has put in.
constexpr int kStockUpvalue = 1;
constexpr int kStockFunction = 2;

int refuse_write(lua_State* state) { return luaL_error(state, kReadOnly); }

int refuse_missing_name(lua_State* state) {
  if (lua_isstring(state, 2) == 0) return luaL_error(state, "A global's name must be a string");
  return luaL_error(state, "Script attempted to access nonexistent global variable '%s'",
                    lua_tostring(state, 2));
}

/// Replaces the table on top of the stack with a view of it.
void hide_behind_view(lua_State* state) {
  lua_newtable(state);
  lua_createtable(state, 1, 3);
  lua_pushlightuserdata(state, &view_mark);
  lua_rawseti(state, -2, 1);
  lua_pushvalue(state, -3);
  lua_setfield(state, -2, "__index");
  lua_pushcfunction(state, refuse_write);
  lua_setfield(state, -2, "__newindex");
  lua_setmetatable(state, -2);
  lua_remove(state, -2);
}

/// Pushes {[field] = the value on top of the stack} in that value's place.
void nest_under(lua_State* state, const char* field) {
  lua_newtable(state);
  lua_insert(state, -2);
  lua_setfield(state, -2, field);
}

/// Makes it an error to read a name that the table on top of the stack lacks.
void make_strict(lua_State* state) {
  lua_pushcfunction(state, refuse_missing_name);
  nest_under(state, "__index");
  lua_newtable(state);
  hide_behind_view(state);
  lua_setfield(state, -2, "__metatable");
  lua_setmetatable(state, -2);
}

/// Pushes a table with only these fields of the one at `from`.
void push_selection(lua_State* state, int from, std::initializer_list<const char*> names) {
  lua_newtable(state);
  for (const char* name : names) {
    lua_getfield(state, from, name);
    lua_setfield(state, -2, name);
  }
}

/// Pops the `redis` table into `globals`, where it also has Valkey's name.
void add_redis(lua_State* state, int globals) {
  hide_behind_view(state);
  lua_pushvalue(state, -1);
  lua_setfield(state, globals, "redis");
  lua_setfield(state, globals, "server");
}

/// A string's metatable leads to the string library, so scripts get a view of both.
void hide_string_metatable(lua_State* state, int globals) {
  push(state, "");
  lua_getmetatable(state, -1);
  lua_getfield(state, globals, "string");
  nest_under(state, "__index");
  hide_behind_view(state);
  lua_setfield(state, -2, "__metatable");
  lua_pop(state, 2);
}

}  // namespace

bool push_behind_view(lua_State* state, int index) {
  if (lua_getmetatable(state, index) == 0) return false;
  lua_rawgeti(state, -1, 1);
  const bool is_view = lua_touserdata(state, -1) == &view_mark;
  lua_pop(state, 1);
  if (is_view) push_field(state, -1, "__index");
  lua_remove(state, is_view ? -2 : -1);
  return is_view;
}

void check_writable(lua_State* state, int index) {
  if (!push_behind_view(state, index)) return;
  push(state, kReadOnly);
  lua_error(state);
}

void amend(lua_State* state, std::span<const luaL_Reg> functions) {
  for (const auto& [name, function] : functions) {
    lua_getfield(state, -1, name);
    // No stock function has more than one upvalue, and it must find that in the same place.
    if (lua_getupvalue(state, -1, kStockUpvalue) == nullptr) lua_pushnil(state);
    lua_insert(state, -2);
    lua_pushcclosure(state, function, kStockFunction);
    lua_setfield(state, -2, name);
  }
}

int call_stock(lua_State* state) {
  return lua_tocfunction(state, lua_upvalueindex(kStockFunction))(state);
}

void install_sandbox(lua_State* state) {
  static constexpr std::pair<const char*, void (*)(lua_State*)> kLibraries[] = {
      {"bit", push_bit_library},           {"cjson", push_cjson_library},
      {"cmsgpack", push_cmsgpack_library}, {"coroutine", push_coroutine_library},
      {"math", push_math_library},         {"os", push_os_library},
      {"string", push_string_library},     {"struct", push_struct_library},
      {"table", push_table_library}};
  constexpr int kStock = 1;
  constexpr int kGlobals = 2;
  constexpr int kRedis = 3;
  constexpr int kLoadingGlobals = 4;
  Machine& machine = machine_of(state);

  // Nothing of Lua's own globals reaches a script unless it is named here.
  push_base_library(state);
  push_selection(state, kStock,
                 {"_VERSION", "assert", "collectgarbage", "error",  "gcinfo",       "getmetatable",
                  "ipairs",   "load",   "loadstring",     "next",   "pairs",        "pcall",
                  "rawequal", "rawget", "rawset",         "select", "setmetatable", "tonumber",
                  "tostring", "type",   "unpack",         "xpcall"});
  for (const auto& [name, push_library] : kLibraries) {
    push_library(state);
    hide_behind_view(state);
    lua_setfield(state, kGlobals, name);
  }
  hide_string_metatable(state, kGlobals);

  push_redis_library(state);
  lua_newtable(state);
  push_selection(state, kRedis,
                 {"LOG_DEBUG", "LOG_NOTICE", "LOG_VERBOSE", "LOG_WARNING", "REDIS_VERSION",
                  "REDIS_VERSION_NUM", "SERVER_NAME", "log", "register_function", "setresp"});
  make_strict(state);
  add_redis(state, kLoadingGlobals);
  make_strict(state);
  machine.loading_globals = luaL_ref(state, LUA_REGISTRYINDEX);

  lua_pushnil(state);
  lua_setfield(state, kRedis, "register_function");
  add_redis(state, kGlobals);

  make_strict(state);
  lua_pushvalue(state, kGlobals);
  hide_behind_view(state);
  lua_pushvalue(state, -1);
  lua_setfield(state, kGlobals, "_G");
  lua_replace(state, LUA_GLOBALSINDEX);
  machine.globals = luaL_ref(state, LUA_REGISTRYINDEX);
  lua_settop(state, 0);
}

void set_loading(lua_State* state, bool loading) {
  const Machine& machine = machine_of(state);
  lua_getmetatable(state, LUA_GLOBALSINDEX);
  lua_rawgeti(state, LUA_REGISTRYINDEX, loading ? machine.loading_globals : machine.globals);
  lua_setfield(state, -2, "__index");
  lua_pop(state, 1);
}

}  // namespace picket::node::lua
