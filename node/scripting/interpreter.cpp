#include "node/scripting/interpreter.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "node/scripting/lua/machine.hpp"

namespace picket::node {
namespace {

using lua::Machine;

// LuaJIT does not limit recursion through C functions such as gsub, which take 9 KB a level. The
// hook runs often enough to stop that well inside a thread's usual 8 MB.
constexpr int kInstructionsPerHook = 200;
constexpr ptrdiff_t kMaxNativeStack = 2 << 20;
constexpr unsigned kHooksPerPoll = 100;

constexpr std::pair<std::string_view, bool ScriptFlags::*> kScriptFlags[] = {
    {"no-writes", &ScriptFlags::no_writes},
    {"allow-oom", &ScriptFlags::allow_oom},
    {"allow-stale", &ScriptFlags::allow_stale},
    {"no-cluster", &ScriptFlags::no_cluster},
    {"allow-cross-slot-keys", &ScriptFlags::allow_cross_slot_keys},
};

const char* chunk_name(const Machine& machine) {
  return machine.kind == Interpreter::Kind::Scripts ? "@user_script" : "@user_function";
}

void* allocate_within_limit(void* owner, void* block, size_t old_size, size_t new_size) {
  auto& machine = *static_cast<Machine*>(owner);
  if (new_size > old_size && machine.memory + (new_size - old_size) > Interpreter::kMaxMemory) {
    return nullptr;
  }
  void* moved = machine.allocate(machine.arena, block, old_size, new_size);
  if (moved != nullptr || new_size == 0) machine.memory += new_size - old_size;
  return moved;
}

void watch_script(lua_State* state, lua_Debug* event);

[[noreturn]] void abort_script(lua_State* state, std::string_view reason) {
  Machine& machine = lua::machine_of(state);
  if (machine.abort_reason.empty()) machine.abort_reason = reason;
  // From now on, code that catches the error fails again at its next instruction.
  lua_sethook(state, watch_script, LUA_MASKCOUNT, 1);
  lua::raise(state, machine.abort_reason);
}

void watch_script(lua_State* state, lua_Debug* /*event*/) {
  Machine& machine = lua::machine_of(state);
  if (machine.stack_base - static_cast<char*>(__builtin_frame_address(0)) > kMaxNativeStack) {
    abort_script(state, "ERR C stack overflow");
  }
  if (!machine.abort_reason.empty() || ++machine.hooks % kHooksPerPoll == 0) lua::poll_host(state);
}

/// The message handler: notes where in the script the error arose, while its frames still exist.
int note_error_line(lua_State* state) {
  Machine& machine = lua::machine_of(state);
  lua_Debug frame;
  for (int level = 0; level < 16 && lua_getstack(state, level, &frame) != 0; ++level) {
    lua_getinfo(state, "Sl", &frame);
    if (std::string_view{frame.source} == chunk_name(machine)) {
      machine.error_line = frame.currentline;
      break;
    }
  }
  return 1;
}

/// `return f()` leaves no frame to ask for its line. If just one line can hold such a call, that is
/// the one; otherwise 0.
int only_tail_call_line(std::string_view source) {
  int found = 0;
  for (int number = 1; !source.empty(); ++number) {
    const std::string_view line = source.substr(0, source.find('\n'));
    source.remove_prefix(std::min(source.size(), line.size() + 1));
    if (line.find('(', line.find("return")) == std::string_view::npos) continue;
    if (found != 0) return 0;
    found = number;
  }
  return found;
}

/// The reply for the error value on top of the stack.
std::string error_text(lua_State* state) {
  switch (lua_type(state, -1)) {
    case LUA_TTABLE:
      if (lua::push_field(state, -1, "err") != LUA_TSTRING) return "ERR unknown error";
      return std::string(lua::text_at(state, -1));
    case LUA_TSTRING:
    case LUA_TNUMBER:
      return fmt::format("ERR {}", lua::text_at(state, -1));
    case LUA_TBOOLEAN:
      return lua_toboolean(state, -1) != 0 ? "ERR true" : "ERR false";
    default:
      return fmt::format("ERR {}", luaL_typename(state, -1));
  }
}

/// Runs `body` where it may use Lua's API freely: even a push can raise an error, for lack of
/// memory.
Status protect(Machine& machine, FunctionRef<Status(lua_State*)> body) {
  struct Call {
    FunctionRef<Status(lua_State*)> body;
    Status status;
  } call{body};
  const auto enter = [](lua_State* state) {
    auto& entered = *static_cast<Call*>(lua_touserdata(state, 1));
    entered.status = entered.body(state);
    return 0;
  };
  const size_t before = machine.memory;
  if (lua_cpcall(machine.state, enter, &call) != 0) {
    call.status = fail("ERR {}", lua::text_at(machine.state, -1));
    lua_settop(machine.state, 0);
  }
  // The collector paces itself by growth, so this much garbage could starve the next script.
  if (machine.memory > before + Interpreter::kMaxMemory / 16)
    lua_gc(machine.state, LUA_GCCOLLECT, 0);
  return std::move(call.status);
}

/// Calls the function below its `arguments` on the stack, under watch, and leaves its one result.
Status call_watched(Machine& machine, int arguments, FunctionRef<Status()> poll) {
  lua_State* state = machine.state;
  const int handler = lua_gettop(state) - arguments;
  lua_pushcfunction(state, note_error_line);
  lua_insert(state, handler);

  machine.poll = &poll;
  machine.stack_base = static_cast<char*>(__builtin_frame_address(0));
  machine.abort_reason.clear();
  machine.error_line = 0;
  lua_sethook(state, watch_script, LUA_MASKCOUNT, kInstructionsPerHook);
  const int outcome = lua_pcall(state, arguments, 1, handler);
  lua_sethook(state, nullptr, 0, 0);
  machine.poll = nullptr;

  if (!machine.abort_reason.empty()) return fail(machine.abort_reason);
  if (outcome == LUA_ERRMEM) {
    return fail("ERR not enough memory: scripts may use {} MB", Interpreter::kMaxMemory >> 20);
  }
  if (outcome != 0) return fail(error_text(state));
  return {};
}

void push_list(lua_State* state, Args words) {
  lua_createtable(state, static_cast<int>(words.size()), 0);
  int index = 0;
  for (const auto word : words) {
    lua::push(state, word);
    lua_rawseti(state, -2, ++index);
  }
}

/// Pushes the function and its parameters, and returns their number.
int push_invocation(const Machine& machine, const Interpreter::Invocation& invocation) {
  lua_State* state = machine.state;
  invocation.function.push();
  if (machine.kind == Interpreter::Kind::Functions) {
    push_list(state, invocation.keys);
    push_list(state, invocation.arguments);
    return 2;
  }
  lua::push_writable_globals(state);
  push_list(state, invocation.keys);
  lua_setfield(state, -2, "KEYS");
  push_list(state, invocation.arguments);
  lua_setfield(state, -2, "ARGV");
  lua_pop(state, 1);
  return 0;
}

}  // namespace

void lua::poll_host(lua_State* state) {
  const Machine& machine = machine_of(state);
  if (machine.poll == nullptr) return;
  if (!machine.abort_reason.empty()) abort_script(state, machine.abort_reason);
  if (const Status status = (*machine.poll)(); !status) abort_script(state, status.message());
}

LuaFunction::LuaFunction(lua_State* main, lua_State* from)
    : state_(main), reference_(luaL_ref(from, LUA_REGISTRYINDEX)) {}

LuaFunction::~LuaFunction() {
  if (state_ != nullptr) luaL_unref(state_, LUA_REGISTRYINDEX, reference_);
}

void LuaFunction::push() const { lua_rawgeti(state_, LUA_REGISTRYINDEX, reference_); }

bool ScriptFlags::set(std::string_view name) {
  for (const auto& [known, field] : kScriptFlags) {
    if (iequals(known, name)) return this->*field = true;
  }
  return false;
}

std::vector<std::string_view> ScriptFlags::names() const {
  std::vector<std::string_view> names;
  for (const auto& [name, field] : kScriptFlags) {
    if (this->*field) names.push_back(name);
  }
  return names;
}

Status check_function_name(std::string_view name) {
  const auto fits = [](char c) {
    return c == '_' || (c >= '0' && c <= '9') || (to_lower(c) >= 'a' && to_lower(c) <= 'z');
  };
  if (!name.empty() && std::all_of(name.begin(), name.end(), fits)) return {};
  return fail(
      "ERR Library names can only contain letters, numbers, or underscores(_) and must be at least "
      "one character long");
}

Interpreter::Interpreter(Kind kind) : machine_(std::make_unique<Machine>()) {
  Machine& machine = *machine_;
  machine.kind = kind;
  machine.state = luaL_newstate();
  INVARIANT(machine.state != nullptr);
  machine.allocate = lua_getallocf(machine.state, &machine.arena);
  machine.memory =
      size_t{1024} * lua_gc(machine.state, LUA_GCCOUNT, 0) + lua_gc(machine.state, LUA_GCCOUNTB, 0);
  lua_setallocf(machine.state, allocate_within_limit, &machine);
  lua::install_sandbox(machine.state);
}

Interpreter::~Interpreter() {
  // LuaJIT gives up its arena only if it finds its own allocator in place.
  lua_setallocf(machine_->state, machine_->allocate, machine_->arena);
  lua_close(machine_->state);
}

size_t Interpreter::memory() const { return machine_->memory; }

Result<LuaFunction> Interpreter::compile(std::string_view source) {
  // The line end stays, so that line numbers count the first line.
  if (source.starts_with("#!")) source.remove_prefix(std::min(source.size(), source.find('\n')));
  LuaFunction function;
  TRY(protect(*machine_, [&](lua_State* state) -> Status {
    if (luaL_loadbufferx(state, source.data(), source.size(), chunk_name(*machine_), "t") != 0) {
      return fail("ERR Error compiling {}: {}",
                  machine_->kind == Kind::Scripts ? "script (new function)" : "function",
                  lua::text_at(state, -1));
    }
    function = LuaFunction{state, state};
    return {};
  }));
  return function;
}

Status Interpreter::run(const Invocation& invocation, ScriptHost& host, resp::Writer& reply) {
  Machine& machine = *machine_;
  machine.host = &host;
  machine.protocol = resp::Protocol::Resp2;
  const size_t mark = reply.mark();
  Status outcome = protect(machine, [&](lua_State* state) -> Status {
    const int parameters = push_invocation(machine, invocation);
    const Status status = call_watched(machine, parameters, [&host] { return host.poll(); });
    if (status) return lua::write_reply(state, reply);
    const int line =
        machine.error_line > 0 ? machine.error_line : only_tail_call_line(invocation.source);
    if (line == 0) return fail("{} script: {}", status.message(), invocation.name);
    return fail("{} script: {}, on {}:{}.", status.message(), invocation.name, chunk_name(machine),
                line);
  });
  if (!outcome) reply.buffer().truncate(mark);
  machine.host = nullptr;
  machine.reply.clear();
  machine.reply.recycle(64 << 10);
  return outcome;
}

Result<std::vector<RegisteredFunction>> Interpreter::run_library(const LuaFunction& body,
                                                                 FunctionRef<Status()> poll) {
  std::vector<RegisteredFunction> functions;
  machine_->registered = &functions;
  lua::set_loading(machine_->state, true);
  const Status status = protect(*machine_, [&](lua_State* /*state*/) {
    body.push();
    return call_watched(*machine_, 0, poll);
  });
  lua::set_loading(machine_->state, false);
  machine_->registered = nullptr;
  if (!status) return fail("ERR Error registering functions: {}", status.message());
  return functions;
}

}  // namespace picket::node
