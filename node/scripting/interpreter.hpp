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
#include "common/resp/writer.hpp"

struct lua_State;

namespace picket::node {

/// What a running script may ask of the server.
class ScriptHost {
 public:
  /// Runs a command. Its reply, an error included, goes to `reply`.
  virtual void call(Args args, resp::Writer& reply) = 0;
  /// Whether the script's user may run a command.
  virtual Result<bool> permits(Args args) = 0;
  /// Called every few tens of microseconds of a long run. An Error ends it, whatever it catches.
  virtual Status poll() = 0;

 protected:
  ~ScriptHost() = default;
};

/// Keeps a Lua function alive. It must not outlive its Interpreter.
class LuaFunction {
 public:
  LuaFunction() = default;
  /// Takes the function off the top of `from`'s stack. `main` is the thread that outlives it.
  LuaFunction(lua_State* main, lua_State* from);
  LuaFunction(LuaFunction&& other) noexcept { *this = std::move(other); }
  LuaFunction& operator=(LuaFunction&& other) noexcept {
    std::swap(state_, other.state_);
    std::swap(reference_, other.reference_);
    return *this;
  }
  ~LuaFunction();

  void push() const;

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
  LuaFunction callback;
};

/// Checks the name of a library or of a function.
Status check_function_name(std::string_view name);

namespace lua {
struct Machine;
}

/// A sandboxed Lua 5.1 (LuaJIT's interpreter). Keyspace thread only.
/// Invariant: a script can reach nothing outside the interpreter but its ScriptHost, and cannot
/// change the globals or the libraries that the next script sees.
class Interpreter {
 public:
  static constexpr size_t kMaxMemory = size_t{1} << 30;

  /// EVAL's scripts find their arguments in KEYS and ARGV; functions get them as parameters.
  enum class Kind : uint8_t { Scripts, Functions };

  struct Invocation {
    const LuaFunction& function;
    std::string_view name;    ///< For error messages: the SHA-1, or the function's name.
    std::string_view source;  ///< Likewise.
    Args keys;
    Args arguments;
  };

  explicit Interpreter(Kind kind);
  ~Interpreter();

  /// Takes source text only, never bytecode. A first line that starts with "#!" is skipped.
  Result<LuaFunction> compile(std::string_view source);

  /// Runs a function and writes what it returns. On an Error it has written nothing.
  Status run(const Invocation& invocation, ScriptHost& host, resp::Writer& reply);

  /// Runs a library's body, which can do nothing but log and register functions. `poll` is as in
  /// ScriptHost.
  Result<std::vector<RegisteredFunction>> run_library(const LuaFunction& body,
                                                      FunctionRef<Status()> poll);

  [[nodiscard]] size_t memory() const;

 private:
  std::unique_ptr<lua::Machine> machine_;
};

}  // namespace picket::node
