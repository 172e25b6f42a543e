#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <lua.hpp>

#include "node/scripting/interpreter.hpp"

/// The inside of an Interpreter. LuaJIT raises errors by unwinding the stack as C++ does, so the
/// functions that Lua calls may hold objects with destructors.
namespace picket::node::lua {

struct Machine {
  Interpreter::Kind kind = Interpreter::Kind::Scripts;
  lua_State* state = nullptr;

  // LuaJIT's own allocator, behind ours, which counts.
  lua_Alloc allocate = nullptr;
  void* arena = nullptr;
  size_t memory = 0;

  // The present run.
  const FunctionRef<Status()>* poll = nullptr;
  ScriptHost* host = nullptr;                             ///< Null while a library loads.
  std::vector<RegisteredFunction>* registered = nullptr;  ///< Null unless a library loads.
  resp::Protocol protocol = resp::Protocol::Resp2;        ///< Of the replies to redis.call.
  const char* stack_base = nullptr;
  unsigned hooks = 0;
  std::string abort_reason;  ///< Once set, every instruction raises it.
  int error_line = 0;

  // Reused by each redis.call.
  std::vector<std::string_view> words;
  Buffer reply;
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

/// Pushes table[field] without running metamethods, and returns its type.
inline int push_field(lua_State* state, int table, const char* field) {
  lua_pushstring(state, field);
  lua_rawget(state, table < 0 ? table - 1 : table);
  return lua_type(state, -1);
}

/// Pushes {[field] = text}, the form of status and error replies.
void push_tagged(lua_State* state, const char* field, std::string_view text);

/// Raises {err = message}.
[[noreturn]] void raise(lua_State* state, std::string_view message);

/// For native code that may run long: lets the node answer others, and raises if the script must
/// end.
void poll_host(lua_State* state);

/// Pushes the Lua form of a command's reply.
void push_reply(lua_State* state, std::string_view bytes);

/// Writes the value on top of the stack as a reply. On an Error, part of it has been written.
Status write_reply(lua_State* state, resp::Writer& reply);

/// Each pushes a library's table.
void push_redis_library(lua_State* state);
void push_cmsgpack_library(lua_State* state);
void push_struct_library(lua_State* state);

/// Gives the string library a find, match, gmatch and gsub that call poll_host().
void replace_pattern_functions(lua_State* state);

/// Opens the libraries and replaces the globals with their read-only view.
void install_sandbox(lua_State* state);

/// Pushes the table behind the globals, in which the server may set KEYS and ARGV.
void push_writable_globals(lua_State* state);

/// Switches between the globals of a library that loads and those of a function that runs.
void set_loading(lua_State* state, bool loading);

}  // namespace picket::node::lua
