#pragma once

#include <exception>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <lua.hpp>

#include "node/scripting/interpreter.hpp"

/// The inside of an Interpreter. This is Lua's C++ build, which raises errors as exceptions, so the
/// functions that Lua calls may hold objects with destructors.
namespace picket::node::lua {

/// A script checks in with its host after this many instructions, or steps of native code.
inline constexpr int kInstructionsPerHook = 2000;
/// What a call from native code counts for. Such calls can go round without any instruction.
inline constexpr size_t kStepsPerCall = 20;

/// What belongs to the present run. A run that is set aside takes it along.
struct Progress {
  lua_State* state = nullptr;  ///< The thread that it runs on.
  /// Lua can survive a refused allocation only inside a protected call.
  bool enforces_budget = false;
  const FunctionRef<Status()>* check_in = nullptr;
  ScriptHost* host = nullptr;                       ///< Null while a library loads.
  resp::Protocol protocol = resp::Protocol::Resp2;  ///< Of the replies to redis.call.
  size_t steps = 0;                                 ///< Since the last check-in.
  std::string abort_reason;                         ///< Once set, every instruction raises it.
  std::exception_ptr thrown;  ///< By the host. It goes on its way once Lua has been left.
  std::string error_place;    ///< Such as "@user_script:3".
  /// KEYS and ARGV, if other runs may replace them meanwhile.
  std::array<LuaReference, 2> lists;

  // Reused by each redis.call.
  std::vector<std::string_view> words;
  Buffer reply;
};

struct Machine : Progress {
  const Interpreter::Kind kind;
  const size_t& budget;
  const RedisVersion version;
  lua_State* main = nullptr;
  size_t memory = 0;
  /// What was in use when the garbage was last collected in full.
  size_t survived = 0;
  // References into Lua's registry. The globals are the tables behind the views.
  int entrance = LUA_NOREF;
  int message_handler = LUA_NOREF;
  int globals = LUA_NOREF;
  int loading_globals = LUA_NOREF;
  std::vector<RegisteredFunction>* registered = nullptr;  ///< Null unless a library loads.
};

inline Machine& machine_of(lua_State* state) {
  void* machine = nullptr;
  lua_getallocf(state, &machine);
  return *static_cast<Machine*>(machine);
}

inline void push(lua_State* state, std::string_view text) {
  lua_pushlstring(state, text.data(), text.size());
}

/// The string at `index`; a number there becomes one. Empty for any other type.
inline std::string_view text_at(lua_State* state, int index) {
  size_t size = 0;
  const char* text = lua_tolstring(state, index, &size);
  return {text, size};
}

/// Likewise, but any other type raises.
inline std::string_view string_argument(lua_State* state, int index) {
  size_t size = 0;
  const char* text = luaL_checklstring(state, index, &size);
  return {text, size};
}

/// Pushes table[field] without running metamethods, and returns its type.
inline int push_field(lua_State* state, int table, const char* field) {
  lua_pushstring(state, field);
  lua_rawget(state, table < 0 ? table - 1 : table);
  return lua_type(state, -1);
}

// Running (interpreter.cpp).

/// Counts the work of native code that may run long, as the hook counts instructions. It checks in
/// with the host when enough has added up, and raises if the script must end.
void spend(lua_State* state, size_t steps);

/// Runs code of the host's. An Error ends the script, whatever it catches. So does an exception,
/// which Lua would swallow.
void ask_host(lua_State* state, FunctionRef<Status()> question);

// Compiling (source.cpp).

/// As luaL_loadbuffer, for source text only: bytecode can break out of any sandbox.
int load_source(lua_State* state, std::string_view source, const char* name);

// Replies (replies.cpp).

/// Pushes {[field] = text}, the form of status and error replies.
void push_tagged(lua_State* state, const char* field, std::string_view text);

/// Raises {err = message}.
[[noreturn]] void raise(lua_State* state, std::string_view message);

/// Pushes the Lua form of a command's reply.
void push_reply(lua_State* state, std::string_view bytes);

/// Writes the value on top of the stack as a reply. On an Error, part of it has been written.
Status write_reply(lua_State* state, resp::Writer& reply);

// The sandbox (sandbox.cpp).

/// Opens the libraries and replaces the globals with their read-only view.
void install_sandbox(lua_State* state);

/// Switches between the globals of a library that loads and those of a function that runs.
void set_loading(lua_State* state, bool loading);

/// If the value at `index` is a read-only view, pushes the table that it shows, which must never
/// reach a script.
bool push_behind_view(lua_State* state, int index);

/// Where to read the table at `index`, which is positive: there, or behind it if it is a view.
inline int contents_of(lua_State* state, int index) {
  return push_behind_view(state, index) ? lua_gettop(state) : index;
}

/// Raises if the value at `index` is a view.
void check_writable(lua_State* state, int index);

/// Puts `functions` into the library on top of the stack. Each may call_stock().
void amend(lua_State* state, std::span<const luaL_Reg> functions);

/// Runs the function that the running one has replaced, in its frame. So the names and lines in its
/// errors are what they would be without the detour.
int call_stock(lua_State* state);

// Each pushes a library's table.

void push_base_library(lua_State* state);
void push_bit_library(lua_State* state);
void push_cjson_library(lua_State* state);
void push_cmsgpack_library(lua_State* state);
void push_coroutine_library(lua_State* state);
void push_math_library(lua_State* state);
void push_os_library(lua_State* state);
void push_redis_library(lua_State* state);
void push_string_library(lua_State* state);
void push_struct_library(lua_State* state);
void push_table_library(lua_State* state);

/// Pushes the table that one of Lua's own luaopen functions makes.
inline void push_stock_library(lua_State* state, lua_CFunction open) {
  lua_pushcfunction(state, open);
  lua_call(state, 0, 1);
}

}  // namespace picket::node::lua
