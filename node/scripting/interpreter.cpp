#include "node/scripting/interpreter.hpp"

#include <algorithm>
#include <cstdlib>
#include <new>

#include <fmt/format.h>

#include "node/scripting/lua/machine.hpp"

namespace picket::node {
namespace {

using lua::Machine;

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

std::string out_of_memory(const Machine& machine) {
  return fmt::format("ERR not enough memory: maxmemory-scripts allows {} MB", machine.budget >> 20);
}

/// Unlike `new`, malloc does not count towards maxmemory.
void* allocate_within_budget(void* owner, void* block, size_t old_size, size_t new_size) {
  auto& machine = *static_cast<Machine*>(owner);
  if (new_size == 0) {
    std::free(block);
    machine.memory -= old_size;
    return nullptr;
  }
  const size_t memory = machine.memory + new_size - old_size;
  if (new_size > old_size && memory > machine.budget && machine.enforces_budget) return nullptr;
  void* moved = block == nullptr ? std::malloc(new_size) : std::realloc(block, new_size);
  if (moved != nullptr) machine.memory = memory;
  return moved;
}

/// Lua panics, and then exits, if a coroutine that is not running is refused room for the values
/// that it is resumed with. The protected call of the thread that is running catches this instead.
int end_script_in_panic(lua_State* state) {
  Machine& machine = lua::machine_of(state);
  machine.abort_reason = out_of_memory(machine);
  throw std::bad_alloc{};
}

void collect_garbage(Machine& machine, lua_State* state) {
  lua_gc(state, LUA_GCCOLLECT, 0);
  machine.survived = machine.memory;
}

/// Lua's collector lets memory double between cycles, and does not run when an allocation fails.
/// Without help, garbage would fail scripts that need little over half of the budget.
bool is_short_of_room(Machine& machine) {
  machine.survived = std::min(machine.survived, machine.memory);
  const size_t room = machine.budget - std::min(machine.budget, machine.survived);
  return machine.memory - machine.survived > std::max(room / 2, machine.budget / 32);
}

void on_instructions(lua_State* state, lua_Debug* /*event*/) {
  lua::spend(state, lua::kInstructionsPerHook);
}

[[noreturn]] void abort_script(lua_State* state) {
  // From now on, code that catches the error fails again at its next instruction.
  lua_sethook(state, on_instructions, LUA_MASKCOUNT, 1);
  lua::raise(state, lua::machine_of(state).abort_reason);
}

/// The message handler: notes where the error arose, while its frames still exist. That is the
/// function that raised it or, if that one is native, its caller.
int note_error_place(lua_State* state) {
  lua_Debug frame;
  for (int level = 1; level <= 2 && lua_getstack(state, level, &frame) != 0; ++level) {
    lua_getinfo(state, "Sl", &frame);
    lua::machine_of(state).error_place = fmt::format("{}:{}", frame.source, frame.currentline);
    if (std::string_view{frame.what} != "C") break;
  }
  return 1;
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

struct ProtectedCall {
  FunctionRef<Status(lua_State*)> body;
  Status status;
};

int enter_protected(lua_State* state) {
  auto& call = *static_cast<ProtectedCall*>(lua_touserdata(state, 1));
  call.status = call.body(state);
  return 0;
}

/// Runs `body` where it may use Lua's API freely: even a push can raise an error, for lack of
/// memory.
Status protect(Machine& machine, FunctionRef<Status(lua_State*)> body) {
  ProtectedCall call{body};
  // lua_cpcall would allocate this function anew for every script.
  lua_rawgeti(machine.state, LUA_REGISTRYINDEX, machine.entrance);
  lua_pushlightuserdata(machine.state, &call);
  const size_t before = machine.memory;
  machine.enforces_budget = true;
  const int outcome = lua_pcall(machine.state, 1, 0, 0);
  machine.enforces_budget = false;
  if (outcome != 0) {
    call.status = fail(outcome == LUA_ERRRUN ? error_text(machine.state) : out_of_memory(machine));
    lua_settop(machine.state, 0);
  }
  if (machine.thrown) std::rethrow_exception(std::exchange(machine.thrown, nullptr));
  // What a script has built is garbage now, and this much of it could starve the next one.
  if (machine.memory > before + machine.budget / 16 || is_short_of_room(machine)) {
    collect_garbage(machine, machine.state);
  }
  return std::move(call.status);
}

/// Calls the function below its `arguments` on the stack, under watch, and leaves its one result.
Status call_watched(Machine& machine, int arguments, FunctionRef<Status()> check_in) {
  lua_State* state = machine.state;
  const int handler = lua_gettop(state) - arguments;
  lua_rawgeti(state, LUA_REGISTRYINDEX, machine.message_handler);
  lua_insert(state, handler);

  machine.check_in = &check_in;
  machine.steps = 0;
  machine.abort_reason.clear();
  machine.error_place.clear();
  lua_sethook(state, on_instructions, LUA_MASKCOUNT, lua::kInstructionsPerHook);
  const int outcome = lua_pcall(state, arguments, 1, handler);
  machine.check_in = nullptr;

  if (!machine.abort_reason.empty()) return fail(machine.abort_reason);
  if (outcome == 0) return {};
  if (outcome == LUA_ERRRUN || outcome == LUA_ERRERR) return fail(error_text(state));
  // Anything else is Lua's error for a lack of memory, or that of C++.
  machine.survived = 0;
  return fail(out_of_memory(machine));
}

void push_list(lua_State* state, Args words) {
  lua_createtable(state, static_cast<int>(words.size()), 0);
  int index = 0;
  for (const auto word : words) {
    lua::push(state, word);
    lua_rawseti(state, -2, ++index);
  }
}

constexpr std::array kListNames{"KEYS", "ARGV"};

/// Pushes the function and its parameters, and returns their number.
int push_invocation(Machine& machine, const Interpreter::Invocation& invocation) {
  lua_State* state = machine.state;
  invocation.function.push(state);
  if (machine.kind == Interpreter::Kind::Functions) {
    push_list(state, invocation.keys);
    push_list(state, invocation.arguments);
    return 2;
  }
  lua_rawgeti(state, LUA_REGISTRYINDEX, machine.globals);
  for (size_t i = 0; i < kListNames.size(); ++i) {
    push_list(state, i == 0 ? invocation.keys : invocation.arguments);
    if (invocation.takes_turns) {
      lua_pushvalue(state, -1);
      machine.lists[i] = LuaReference{machine.main, state};
    }
    lua_setfield(state, -2, kListNames[i]);
  }
  lua_pop(state, 1);
  return 0;
}

/// Takes the present run out of the machine, and puts it back when it is destroyed.
class Intermission {
 public:
  explicit Intermission(Machine& machine) : machine_(machine), own_{.state = machine.main} {
    std::swap<lua::Progress>(machine_, own_);
  }
  ~Intermission() {
    if (machine_.kind == Interpreter::Kind::Scripts) restore_lists();
    std::swap<lua::Progress>(machine_, own_);
  }

 private:
  void restore_lists() {
    lua_rawgeti(machine_.main, LUA_REGISTRYINDEX, machine_.globals);
    for (size_t i = 0; i < kListNames.size(); ++i) {
      own_.lists[i].push(machine_.main);
      lua_setfield(machine_.main, -2, kListNames[i]);
    }
    lua_pop(machine_.main, 1);
  }

  Machine& machine_;
  lua::Progress own_;
};

/// While it lives, the machine runs on a new thread, whose frames no other run can disturb.
class OwnThread {
 public:
  explicit OwnThread(Machine& machine) : machine_(machine) {
    machine.state = lua_newthread(machine.main);
    anchor_ = LuaReference{machine.main, machine.main};
  }
  ~OwnThread() {
    machine_.state = machine_.main;
    machine_.lists = {};
  }

 private:
  Machine& machine_;
  LuaReference anchor_;
};

}  // namespace

void lua::spend(lua_State* state, size_t steps) {
  Machine& machine = machine_of(state);
  machine.steps += steps;
  if (!machine.abort_reason.empty()) abort_script(state);
  if (machine.steps < kInstructionsPerHook) return;
  machine.steps = 0;
  if (is_short_of_room(machine)) collect_garbage(machine, state);
  ask_host(state, *machine.check_in);
}

void lua::ask_host(lua_State* state, FunctionRef<Status()> question) {
  Machine& machine = machine_of(state);
  try {
    const Status answer = question();
    if (answer) return;
    machine.abort_reason = answer.message();
  } catch (...) {
    machine.thrown = std::current_exception();
    machine.abort_reason = "ERR the script was abandoned";
  }
  abort_script(state);
}

LuaReference::LuaReference(lua_State* main, lua_State* from)
    : state_(main), reference_(luaL_ref(from, LUA_REGISTRYINDEX)) {}

LuaReference::~LuaReference() {
  if (state_ != nullptr) luaL_unref(state_, LUA_REGISTRYINDEX, reference_);
}

void LuaReference::push(lua_State* onto) const { lua_rawgeti(onto, LUA_REGISTRYINDEX, reference_); }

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

Interpreter::Interpreter(Kind kind, const size_t& budget, RedisVersion version)
    : machine_(std::make_unique<Machine>(Machine{{}, kind, budget, version})) {
  lua_State* state = lua_newstate(allocate_within_budget, machine_.get());
  machine_->main = machine_->state = state;
  INVARIANT(state != nullptr);
  lua_atpanic(state, end_script_in_panic);
  lua::install_sandbox(state);
  lua_pushcfunction(state, enter_protected);
  machine_->entrance = luaL_ref(state, LUA_REGISTRYINDEX);
  lua_pushcfunction(state, note_error_place);
  machine_->message_handler = luaL_ref(state, LUA_REGISTRYINDEX);
}

Interpreter::~Interpreter() { lua_close(machine_->main); }

Interpreter::Text Interpreter::keep(std::string_view text) {
  lua_State* state = machine_->state;
  auto* copy = static_cast<char*>(lua_newuserdata(state, text.size()));
  return {{copy, text.copy(copy, text.size())}, LuaReference{state, state}};
}

size_t Interpreter::memory() const { return machine_->memory; }

Result<LuaReference> Interpreter::compile(std::string_view source) {
  // The line end stays, so that line numbers count the first line.
  if (source.starts_with("#!")) source.remove_prefix(std::min(source.size(), source.find('\n')));
  LuaReference function;
  TRY(protect(*machine_, [&](lua_State* state) -> Status {
    if (lua::load_source(state, source, chunk_name(*machine_)) != 0) {
      return fail("ERR Error compiling {}: {}",
                  machine_->kind == Kind::Scripts ? "script (new function)" : "function",
                  lua::text_at(state, -1));
    }
    function = LuaReference{state, state};
    return {};
  }));
  return function;
}

Status Interpreter::run(const Invocation& invocation, ScriptHost& host, resp::Writer& reply) {
  Machine& machine = *machine_;
  std::optional<OwnThread> thread;
  if (invocation.takes_turns) thread.emplace(machine);
  machine.host = &host;
  machine.protocol = resp::Protocol::Resp2;
  const size_t mark = reply.mark();
  Status outcome = protect(machine, [&](lua_State* state) -> Status {
    const int parameters = push_invocation(machine, invocation);
    const Status status = call_watched(machine, parameters, [&host] { return host.check_in(); });
    if (status) return lua::write_reply(state, reply);
    if (machine.error_place.empty())
      return fail("{} script: {}", status.message(), invocation.name);
    return fail("{} script: {}, on {}.", status.message(), invocation.name, machine.error_place);
  });
  if (!outcome) reply.buffer().truncate(mark);
  machine.host = nullptr;
  machine.reply.clear();
  machine.reply.recycle(64 << 10);
  return outcome;
}

Status Interpreter::set_aside(FunctionRef<Status()> wait) {
  const Intermission intermission{*machine_};
  return wait();
}

Result<std::vector<RegisteredFunction>> Interpreter::run_library(const LuaReference& body,
                                                                 FunctionRef<Status()> check_in) {
  std::vector<RegisteredFunction> functions;
  machine_->registered = &functions;
  lua::set_loading(machine_->state, true);
  const Status status = protect(*machine_, [&](lua_State* state) {
    body.push(state);
    return call_watched(*machine_, 0, check_in);
  });
  lua::set_loading(machine_->state, false);
  machine_->registered = nullptr;
  if (!status) return fail("ERR Error registering functions: {}", status.message());
  return functions;
}

}  // namespace picket::node
