// Lua's table library, amended to respect read-only views. A script can be killed in a shift, which
// on a sparse table may take billions of steps.

#include "node/scripting/lua/machine.hpp"

namespace picket::node::lua {
namespace {

int length_of_table(lua_State* state) {
  luaL_checktype(state, 1, LUA_TTABLE);
  return static_cast<int>(lua_objlen(state, 1));
}

void move_element(lua_State* state, int from, int to) {
  spend(state, 1);
  lua_rawgeti(state, 1, from);
  lua_rawseti(state, 1, to);
}

int table_insert(lua_State* state) {
  const auto end = static_cast<int>(int64_t{length_of_table(state)} + 1);
  const int arguments = lua_gettop(state);
  if (arguments != 2 && arguments != 3) {
    return luaL_error(state, "wrong number of arguments to 'insert'");
  }
  const int place = arguments == 3 ? luaL_checkint(state, 2) : end;
  check_writable(state, 1);
  for (int i = end; i > place; --i) move_element(state, i - 1, i);
  lua_rawseti(state, 1, place);
  return 0;
}

int table_remove(lua_State* state) {
  const int last = length_of_table(state);
  const int place = luaL_optint(state, 2, last);
  if (place < 1 || place > last) return 0;
  lua_rawgeti(state, 1, place);
  for (int i = place; i < last; ++i) move_element(state, i + 1, i);
  lua_pushnil(state);
  lua_rawseti(state, 1, last);
  return 1;
}

int table_foreach(lua_State* state) {
  spend(state, kStepsPerCall);
  if (lua_istable(state, 1) && push_behind_view(state, 1)) lua_replace(state, 1);
  return call_stock(state);
}

}  // namespace

void push_table_library(lua_State* state) {
  static constexpr luaL_Reg kFunctions[] = {
      {"foreach", table_foreach}, {"insert", table_insert}, {"remove", table_remove}};
  push_stock_library(state, luaopen_table);
  amend(state, kFunctions);
}

}  // namespace picket::node::lua
