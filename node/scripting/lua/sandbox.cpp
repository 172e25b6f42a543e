// What a script can see. Every table that scripts share is an empty view, which reads from a hidden
// table and refuses writes.

#include "node/scripting/lua/machine.hpp"

extern "C" int luaopen_cjson(lua_State* state);

namespace picket::node::lua {
namespace {

constexpr const char* kGlobalsKey = "picket.globals";
constexpr const char* kLoadingGlobalsKey = "picket.loading_globals";

/// Runs once, with the stock libraries as its globals. Nothing of those reaches a script unless it
/// is named here.
constexpr std::string_view kPrelude = R"lua(
local redis, cjson, cmsgpack, struct, aborted, check_json_size = ...
local error, next, rawget, rawset, type = error, next, rawget, rawset, type
local pcall, xpcall, pairs, tostring, load = pcall, xpcall, pairs, tostring, load
local collectgarbage, getmetatable, setmetatable = collectgarbage, getmetatable, setmetatable
local insert, create, wrap = table.insert, coroutine.create, coroutine.wrap

local READ_ONLY = "Attempt to modify a readonly table"
local behind = {}  -- For each view, the table that it shows.

local function refuse_write() error(READ_ONLY, 2) end
local function check_writable(t) if behind[t] then error(READ_ONLY, 0) end end

local sealed = setmetatable({}, {__newindex = refuse_write, __metatable = false})
behind[sealed] = {}

local function view(t)
  local shown = setmetatable({}, {__index = t, __newindex = refuse_write, __metatable = sealed})
  behind[shown] = t
  return shown
end

local function strict(t)
  return setmetatable(t, {__index = function(_, name)
    error("Script attempted to access nonexistent global variable '" .. tostring(name) .. "'", 2)
  end})
end

local function pick(from, names)
  local picked = {}
  for name in names:gmatch("%S+") do picked[name] = from[name] end
  return picked
end

local globals = pick(_G, "_VERSION assert error gcinfo getmetatable ipairs next rawequal select "
                         .. "tonumber type unpack")

-- The functions that ignore metatables read through a view, and never write to it.
function globals.pairs(t)
  local hidden = behind[t]
  if not hidden then return pairs(t) end
  return function(_, key) return next(hidden, key) end, t, nil
end
function globals.rawget(t, key) return rawget(behind[t] or t, key) end
function globals.rawset(t, key, value) check_writable(t) return rawset(t, key, value) end
function globals.setmetatable(t, meta) check_writable(t) return setmetatable(t, meta) end
local tables = pick(table, "concat foreach foreachi getn maxn remove sort")
function tables.insert(t, ...) check_writable(t) return insert(t, ...) end

-- Text only: bytecode can break out of any sandbox.
function globals.load(chunk, name) return load(chunk, name, "t") end
globals.loadstring = globals.load

function globals.collectgarbage(option, amount)
  if option == "stop" or option == "setpause" or option == "setstepmul" then return 0 end
  return collectgarbage(option, amount)
end

-- A script that catches a command's error gets its text.
local function unwrap_error(ok, ...)
  if not ok and type((...)) == "table" and type(rawget((...), "err")) == "string" then
    return false, rawget((...), "err")
  end
  return ok, ...
end
function globals.pcall(...) return unwrap_error(pcall(...)) end

-- The hook that stops a script runs only between Lua instructions, and not in the handler of an
-- error that it raised. So skip that handler, and put an instruction into each native cycle.
function globals.xpcall(body, handler, ...)
  return xpcall(body, function(problem)
    if aborted() then return problem end
    return handler(problem)
  end, ...)
end
function globals.tostring(...) return tostring(...) end
local coroutines = pick(coroutine, "resume running status yield")
local function in_lua(body)
  if type(body) ~= "function" then return body end
  return function(...) return body(...) end
end
function coroutines.create(body) return create(in_lua(body)) end
function coroutines.wrap(body) return wrap(in_lua(body)) end

-- cjson builds its output outside the memory limit, and counts its length in an int.
local new_json = cjson.new
local function bounded(json)
  local encode = json.encode
  function json.encode(...) check_json_size(...) return encode(...) end
  function json.new() return bounded(new_json()) end
  return json
end

-- Lua 5.1 still has these older names.
math.mod, string.gfind = math.fmod, string.gmatch
getmetatable("").__metatable = view{__index = view(string)}

for name, library in pairs{bit = bit, cjson = bounded(cjson), cmsgpack = cmsgpack,
                           coroutine = coroutines, math = math, redis = redis, string = string,
                           struct = struct, table = tables} do
  globals[name] = view(library)
end

local loading = pick(redis, "LOG_DEBUG LOG_NOTICE LOG_VERBOSE LOG_WARNING REDIS_VERSION "
                            .. "REDIS_VERSION_NUM log register_function setresp")
redis.register_function = nil

globals._G = view(globals)
return globals._G, strict(globals), strict{redis = view(strict(loading))}
)lua";

int is_aborted(lua_State* state) {
  lua_pushboolean(state, static_cast<int>(!machine_of(state).abort_reason.empty()));
  return 1;
}

/// Counts the value on top of the stack against `budget`. A table that occurs twice counts twice.
void charge_json_value(lua_State* state, int64_t& budget, int depth) {
  constexpr int kMaxDepth = 1000;
  constexpr int64_t kBytesPerValue = 4;
  const int type = lua_type(state, -1);
  budget -=
      kBytesPerValue + (type == LUA_TSTRING ? static_cast<int64_t>(lua_objlen(state, -1)) : 0);
  if (budget < 0) luaL_error(state, "Cannot serialise, the value is too large");
  if (type != LUA_TTABLE) return;
  if (depth > kMaxDepth) luaL_error(state, "Cannot serialise, excessive nesting (%d)", depth);
  luaL_checkstack(state, 2, "nested tables");
  for (lua_pushnil(state); lua_next(state, -2) != 0;) {
    charge_json_value(state, budget, depth + 1);
    lua_pop(state, 1);
    charge_json_value(state, budget, depth + 1);
  }
}

int check_json_size(lua_State* state) {
  int64_t budget = 128 << 20;
  lua_settop(state, 1);
  charge_json_value(state, budget, 1);
  return 0;
}

void open_library(lua_State* state, lua_CFunction open, int results) {
  lua_pushcfunction(state, open);
  lua_call(state, 0, results);
}

}  // namespace

void install_sandbox(lua_State* state) {
  // Without luaopen_jit the compiler stays off. Compiled loops would never call the hook.
  for (const auto open : {luaopen_base, luaopen_table, luaopen_string, luaopen_math, luaopen_bit}) {
    open_library(state, open, 0);
  }
  replace_pattern_functions(state);
  INVARIANT(luaL_loadbuffer(state, kPrelude.data(), kPrelude.size(), "=sandbox") == 0);
  push_redis_library(state);
  open_library(state, luaopen_cjson, 1);
  push_cmsgpack_library(state);
  push_struct_library(state);
  lua_pushcfunction(state, is_aborted);
  lua_pushcfunction(state, check_json_size);
  INVARIANT(lua_pcall(state, 6, 3, 0) == 0);
  lua_setfield(state, LUA_REGISTRYINDEX, kLoadingGlobalsKey);
  lua_setfield(state, LUA_REGISTRYINDEX, kGlobalsKey);
  lua_replace(state, LUA_GLOBALSINDEX);
}

void push_writable_globals(lua_State* state) {
  lua_getfield(state, LUA_REGISTRYINDEX, kGlobalsKey);
}

void set_loading(lua_State* state, bool loading) {
  lua_getmetatable(state, LUA_GLOBALSINDEX);
  lua_getfield(state, LUA_REGISTRYINDEX, loading ? kLoadingGlobalsKey : kGlobalsKey);
  lua_setfield(state, -2, "__index");
  lua_pop(state, 1);
}

}  // namespace picket::node::lua
