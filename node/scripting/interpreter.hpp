#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/base/function_ref.hpp"
#include "common/base/result.hpp"
#include "common/base/text.hpp"
#include "common/base/time.hpp"
#include "common/resp/writer.hpp"
#include "common/settings/settings.hpp"

struct lua_State;

namespace picket::node {

/// The generator behind math.random. It is POSIX's lrand48, so a seed gives Redis's numbers.
class ScriptRandom {
 public:
  void seed(uint32_t seed) { state_ = uint64_t{seed} << 16 | 0x330E; }
  /// 31 bits.
  uint32_t next() {
    state_ = (state_ * 0x5DEECE66D + 0xB) & 0xFFFF'FFFF'FFFF;
    return static_cast<uint32_t>(state_ >> 17);
  }

 private:
  uint64_t state_ = 0x1234'ABCD'330E;
};

/// What a running script may ask of the server. An exception from call() or check_in() ends the
/// script, and comes out of Interpreter::run.
class ScriptHost {
 public:
  /// Runs a command. Its reply, an error included, goes to `reply`. An Error ends the script,
  /// whatever it catches.
  virtual Status call(Args args, resp::Writer& reply) = 0;
  /// Whether the script's user may run a command.
  virtual Result<bool> permits(Args args) = 0;
  /// Called after a fixed amount of work, some microseconds' worth. The host may set the script
  /// aside meanwhile. An Error ends it, whatever it catches.
  virtual Status check_in() = 0;
  /// For os.clock: the time since some moment in the past.
  [[nodiscard]] virtual Duration clock() const = 0;
  virtual ScriptRandom& random() = 0;

 protected:
  ~ScriptHost() = default;
};

/// Keeps a Lua value alive. It must not outlive its Interpreter.
class LuaReference {
 public:
  LuaReference() = default;
  /// Takes the value off the top of `from`'s stack. `main` is the thread that outlives it.
  LuaReference(lua_State* main, lua_State* from);
  LuaReference(LuaReference&& other) noexcept { *this = std::move(other); }
  LuaReference& operator=(LuaReference&& other) noexcept {
    std::swap(state_, other.state_);
    std::swap(reference_, other.reference_);
    return *this;
  }
  ~LuaReference();

  void push(lua_State* onto) const;

 private:
  lua_State* state_ = nullptr;
  int reference_ = 0;
};

/// What a script declares about itself, in its first line or when it registers as a function.
struct ScriptFlags {
  bool no_writes = false;
  bool allow_oom = false;
  bool allow_stale = false;
  bool no_cluster = false;
  bool allow_cross_slot_keys = false;

  /// Returns false for a name that is no flag's.
  bool set(std::string_view name);
  [[nodiscard]] std::vector<std::string_view> names() const;
};

/// A function that a library passed to redis.register_function.
struct RegisteredFunction {
  std::string name;
  std::optional<std::string> description;
  ScriptFlags flags;
  LuaReference callback;
};

/// Checks the name of a library or of a function.
Status check_function_name(std::string_view name);

namespace lua {
struct Machine;
}

/// A sandboxed Lua 5.1. Keyspace thread only.
/// Invariant: a script can reach nothing outside the interpreter but its ScriptHost, and cannot
/// change the globals or the libraries that the next script sees.
class Interpreter {
 public:
  /// EVAL's scripts find their arguments in KEYS and ARGV; functions get them as parameters.
  enum class Kind : uint8_t { Scripts, Functions };

  struct Invocation {
    const LuaReference& function;
    std::string_view name;  ///< For error messages: the SHA-1, or the function's name.
    Args keys;
    Args arguments;
    /// Whether its host may call set_aside().
    bool takes_turns = false;
  };

  /// Text that counts towards the interpreter's memory instead of the node's.
  struct Text {
    std::string_view view;
    LuaReference owner;
  };

  /// `budget` limits memory(). It may change at any time, and must outlive the interpreter.
  Interpreter(Kind kind, const size_t& budget, RedisVersion version);
  ~Interpreter();

  /// Goes over the budget if it must, so that stored source is never lost.
  Text keep(std::string_view text);

  /// Takes source text only, never bytecode. A first line that starts with "#!" is skipped.
  Result<LuaReference> compile(std::string_view source);

  /// Runs a function and writes what it returns. On an Error it has written nothing.
  Status run(const Invocation& invocation, ScriptHost& host, resp::Writer& reply);
  /// For the host of a run that takes turns: other scripts may run during `wait`.
  Status set_aside(FunctionRef<Status()> wait);

  /// Runs a library's body, which can do nothing but log and register functions. `check_in` is as
  /// in ScriptHost.
  Result<std::vector<RegisteredFunction>> run_library(const LuaReference& body,
                                                      FunctionRef<Status()> check_in);

  [[nodiscard]] size_t memory() const;

 private:
  std::unique_ptr<lua::Machine> machine_;
};

}  // namespace picket::node
