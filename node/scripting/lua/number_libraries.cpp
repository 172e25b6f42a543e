// The `math` and `bit` libraries.

#include <climits>
#include <cmath>

#include "node/scripting/lua/machine.hpp"

extern "C" int luaopen_bit(lua_State* state);

namespace picket::node::lua {
namespace {

/// In [0, 1), scaled as Redis does it.
double draw_fraction(lua_State* state) {
  return static_cast<double>(machine_of(state).host->random().next() % INT_MAX) / INT_MAX;
}

/// Its bounds may be wider than the 32 bits that Redis takes.
int math_random(lua_State* state) {
  double drawn = draw_fraction(state);
  const int bounds = lua_gettop(state);
  if (bounds > 2) return luaL_error(state, "wrong number of arguments");
  if (bounds > 0) {
    const double low = bounds == 2 ? std::trunc(luaL_checknumber(state, 1)) : 1;
    const double high = std::trunc(luaL_checknumber(state, bounds));
    luaL_argcheck(state, low <= high, bounds, "interval is empty");
    // One draw could not reach every number of such a range.
    if (high - low >= INT_MAX) drawn += draw_fraction(state) / INT_MAX;
    drawn = std::fmin(std::floor(drawn * (high - low + 1)) + low, high);
  }
  lua_pushnumber(state, drawn);
  return 1;
}

int math_randomseed(lua_State* state) {
  machine_of(state).host->random().seed(static_cast<uint32_t>(luaL_checkinteger(state, 1)));
  return 0;
}

/// Takes a base as its second argument.
int math_log(lua_State* state) {
  if (lua_isnumber(state, 2) == 0) return call_stock(state);
  const double per_bit = 1 / std::log2(lua_tonumber(state, 2));
  lua_pushnumber(state, std::log2(luaL_checknumber(state, 1)) * per_bit);
  return 1;
}

/// The stock function negates its count of digits, and overruns its buffer if that overflows.
int bit_tohex(lua_State* state) {
  if (lua_isnumber(state, 2) != 0) {
    const double digits = std::remainder(std::nearbyint(lua_tonumber(state, 2)), 0x1p32);
    const double bounded = std::abs(digits) == 0x1p31 ? -8 : std::fmin(std::fmax(digits, -8), 8);
    lua_pushnumber(state, bounded);
    lua_replace(state, 2);
  }
  return call_stock(state);
}

}  // namespace

void push_math_library(lua_State* state) {
  static constexpr luaL_Reg kFunctions[] = {
      {"log", math_log}, {"random", math_random}, {"randomseed", math_randomseed}};
  push_stock_library(state, luaopen_math);
  amend(state, kFunctions);
}

void push_bit_library(lua_State* state) {
  static constexpr luaL_Reg kFunctions[] = {{"tohex", bit_tohex}};
  push_stock_library(state, luaopen_bit);
  amend(state, kFunctions);
}

}  // namespace picket::node::lua
