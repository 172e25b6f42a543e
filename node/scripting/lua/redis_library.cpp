// What scripts and functions ask of the server: the `redis` table, and `os.clock`.

#include <algorithm>
#include <cmath>

#include "common/access/client.hpp"
#include "common/base/digest.hpp"
#include "common/base/log.hpp"
#include "common/base/numbers.hpp"
#include "node/scripting/lua/machine.hpp"

namespace picket::node::lua {
namespace {

/// Views the Lua arguments as a command's words. Numbers keep every digit, which tostring's
/// fourteen would not.
Status collect_words(lua_State* state, std::vector<std::string_view>& words) {
  const int count = lua_gettop(state);
  if (count == 0) return fail("ERR Please specify at least one argument for this redis lib call");
  words.clear();
  for (int i = 1; i <= count; ++i) {
    if (lua_type(state, i) == LUA_TNUMBER) {
      const double number = lua_tonumber(state, i);
      const bool whole = std::abs(number) < 0x1p63 && number == std::trunc(number);
      push(state, whole ? NumberText{static_cast<int64_t>(number)} : NumberText{number});
      lua_replace(state, i);
    } else if (lua_type(state, i) != LUA_TSTRING) {
      return fail("ERR Lua redis lib command arguments must be strings or integers");
    }
    words.push_back(text_at(state, i));
  }
  return {};
}

/// Pushes the command's reply, and returns whether it is an error.
bool call_command(lua_State* state) {
  Machine& machine = machine_of(state);
  // A script that has been killed must not write, even if it never reaches another instruction.
  spend(state, kStepsPerCall);
  if (const Status status = collect_words(state, machine.words); !status) {
    push_tagged(state, "err", status.message());
    return true;
  }
  machine.reply.clear();
  resp::Writer reply{machine.reply, machine.protocol};
  ask_host(state, [&] { return machine.host->call(machine.words, reply); });
  push_reply(state, machine.reply.view());
  return machine.reply.view().starts_with('-');
}

int redis_call(lua_State* state) { return call_command(state) ? lua_error(state) : 1; }

int redis_pcall(lua_State* state) {
  call_command(state);
  return 1;
}

int redis_acl_check_cmd(lua_State* state) {
  Machine& machine = machine_of(state);
  if (const Status status = collect_words(state, machine.words); !status) {
    raise(state, status.message());
  }
  const auto permitted = machine.host->permits(machine.words);
  if (!permitted) raise(state, permitted.message());
  lua_pushboolean(state, static_cast<int>(*permitted));
  return 1;
}

bool has_one_string(lua_State* state) {
  if (lua_gettop(state) == 1 && lua_type(state, 1) == LUA_TSTRING) return true;
  push_tagged(state, "err", "ERR wrong number or type of arguments");
  return false;
}

int redis_status_reply(lua_State* state) {
  if (has_one_string(state)) push_tagged(state, "ok", text_at(state, 1));
  return 1;
}

int redis_error_reply(lua_State* state) {
  if (!has_one_string(state)) return 1;
  std::string_view message = text_at(state, 1);
  if (message.starts_with('-')) message.remove_prefix(1);
  while (message.ends_with('\n') || message.ends_with('\r')) message.remove_suffix(1);
  // The first of several words is taken for the error's code.
  const bool has_code = message.find(' ') != std::string_view::npos;
  push_tagged(state, "err", fmt::format("{}{}", has_code ? "" : "ERR ", message));
  return 1;
}

int redis_sha1hex(lua_State* state) {
  if (lua_gettop(state) != 1) raise(state, "ERR wrong number of arguments");
  push(state, sha1_hex(text_at(state, 1)));
  return 1;
}

int redis_setresp(lua_State* state) {
  if (lua_gettop(state) != 1) raise(state, "ERR redis.setresp() requires one argument.");
  const auto version = lua_tointeger(state, 1);
  if (version != 2 && version != 3) raise(state, "ERR RESP version must be 2 or 3.");
  machine_of(state).protocol = static_cast<resp::Protocol>(version);
  return 0;
}

int redis_log(lua_State* state) {
  constexpr log::Level kLevels[] = {log::Level::Debug, log::Level::Debug, log::Level::Info,
                                    log::Level::Warning};
  const int count = lua_gettop(state);
  if (count < 2) raise(state, "ERR redis.log() requires two arguments or more.");
  if (lua_isnumber(state, 1) == 0) raise(state, "ERR First argument must be a number (log level).");
  const auto level = lua_tointeger(state, 1);
  if (level < 0 || level >= std::ssize(kLevels)) {
    const bool is_old = machine_of(state).version == RedisVersion::V7;
    raise(state, is_old ? "ERR Invalid debug level." : "ERR Invalid log level.");
  }
  std::string message;
  for (int i = 2; i <= count; ++i) {
    if (lua_isstring(state, i) != 0) message.append(i > 2 ? " " : "").append(text_at(state, i));
  }
  log::write(kLevels[level], "{}", fmt::make_format_args(message));
  return 0;
}

/// Checks its argument and changes nothing: a write that was kept from the replicas would be lost
/// in a failover.
int redis_set_repl(lua_State* state) {
  if (lua_gettop(state) != 1) raise(state, "ERR redis.set_repl() requires one argument.");
  if ((lua_tointeger(state, 1) & ~3) != 0) {
    raise(state,
          "ERR Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.");
  }
  return 0;
}

int redis_replicate_commands(lua_State* state) {
  lua_pushboolean(state, 1);
  return 1;
}

/// redis.debug and redis.breakpoint do nothing outside a debugging session, and there is none.
int redis_debug(lua_State* /*state*/) { return 0; }

int redis_breakpoint(lua_State* state) {
  lua_pushboolean(state, 0);
  return 1;
}

LuaReference keep_function(lua_State* state, int index) {
  lua_pushvalue(state, index);
  return {machine_of(state).main, state};
}

Status read_flags(lua_State* state, ScriptFlags& flags) {
  if (!lua_istable(state, -1)) {
    return fail(
        "ERR flags argument to redis.register_function must be a table representing function "
        "flags");
  }
  for (int i = 1;; ++i) {
    lua_rawgeti(state, -1, i);
    const bool ended = lua_isnil(state, -1);
    if (!ended && !flags.set(text_at(state, -1))) return fail("ERR unknown flag given");
    lua_pop(state, 1);
    if (ended) return {};
  }
}

Result<RegisteredFunction> read_named_arguments(lua_State* state) {
  if (!lua_istable(state, 1)) {
    return fail(
        "ERR calling redis.register_function with a single argument is only applicable to Lua "
        "table "
        "(representing named arguments).");
  }
  RegisteredFunction function;
  bool has_name = false;
  bool has_callback = false;
  for (lua_pushnil(state); lua_next(state, 1) != 0; lua_pop(state, 1)) {
    const std::string key = lua_type(state, -2) == LUA_TSTRING ? to_lower(text_at(state, -2)) : "";
    if (key == "function_name" || key == "description") {
      if (lua_isstring(state, -1) == 0) {
        return fail("ERR {} argument given to redis.register_function must be a string", key);
      }
      has_name |= key == "function_name";
      (key == "description" ? function.description.emplace() : function.name) = text_at(state, -1);
    } else if (key == "callback") {
      has_callback = lua_isfunction(state, -1);
      if (!has_callback) {
        return fail("ERR callback argument given to redis.register_function must be a function");
      }
      function.callback = keep_function(state, -1);
    } else if (key == "flags") {
      TRY(read_flags(state, function.flags));
    } else {
      return fail("ERR unknown argument given to redis.register_function");
    }
  }
  if (!has_name) return fail("ERR redis.register_function must get a function name argument");
  if (!has_callback) return fail("ERR redis.register_function must get a callback argument");
  return function;
}

Result<RegisteredFunction> read_registration(lua_State* state) {
  if (lua_gettop(state) == 1) return read_named_arguments(state);
  if (lua_gettop(state) != 2)
    return fail("ERR wrong number of arguments to redis.register_function");
  if (lua_isstring(state, 1) == 0) {
    return fail("ERR first argument to redis.register_function must be a string");
  }
  if (!lua_isfunction(state, 2)) {
    return fail("ERR second argument to redis.register_function must be a function");
  }
  return RegisteredFunction{.name = std::string(text_at(state, 1)),
                            .callback = keep_function(state, 2)};
}

Status register_function(lua_State* state) {
  auto* registered = machine_of(state).registered;
  if (registered == nullptr) {
    return fail("ERR redis.register_function can only be called on FUNCTION LOAD command");
  }
  auto function = TRY(read_registration(state));
  TRY(check_function_name(function.name));
  if (std::any_of(registered->begin(), registered->end(),
                  [&function](const auto& other) { return iequals(other.name, function.name); })) {
    return fail("ERR Function already exists in the library");
  }
  registered->push_back(std::move(function));
  return {};
}

int redis_register_function(lua_State* state) {
  if (const Status status = register_function(state); !status) raise(state, status.message());
  return 0;
}

int os_clock(lua_State* state) {
  lua_pushnumber(state, std::chrono::duration<double>{machine_of(state).host->clock()}.count());
  return 1;
}

}  // namespace

void push_os_library(lua_State* state) {
  lua_newtable(state);
  lua_pushcfunction(state, os_clock);
  lua_setfield(state, -2, "clock");
}

void push_redis_library(lua_State* state) {
  static constexpr luaL_Reg kFunctions[] = {
      {"acl_check_cmd", redis_acl_check_cmd},
      {"breakpoint", redis_breakpoint},
      {"call", redis_call},
      {"debug", redis_debug},
      {"error_reply", redis_error_reply},
      {"log", redis_log},
      {"pcall", redis_pcall},
      {"register_function", redis_register_function},
      {"replicate_commands", redis_replicate_commands},
      {"set_repl", redis_set_repl},
      {"setresp", redis_setresp},
      {"sha1hex", redis_sha1hex},
      {"status_reply", redis_status_reply},
      {nullptr, nullptr},
  };
  static constexpr std::pair<const char*, int> kConstants[] = {
      {"LOG_DEBUG", 0},   {"LOG_VERBOSE", 1},  {"LOG_NOTICE", 2},
      {"LOG_WARNING", 3}, {"REPL_NONE", 0},    {"REPL_AOF", 1},
      {"REPL_SLAVE", 2},  {"REPL_REPLICA", 2}, {"REPL_ALL", 3}};

  lua_newtable(state);
  luaL_register(state, nullptr, kFunctions);
  for (const auto& [name, value] : kConstants) {
    lua_pushinteger(state, value);
    lua_setfield(state, -2, name);
  }
  const RedisVersion version = machine_of(state).version;
  lua_pushinteger(state, static_cast<lua_Integer>(version));
  lua_setfield(state, -2, "REDIS_VERSION_NUM");
  push(state, format_as(version));
  lua_setfield(state, -2, "REDIS_VERSION");
  push(state, "picket");
  lua_setfield(state, -2, "SERVER_NAME");
}

}  // namespace picket::node::lua
