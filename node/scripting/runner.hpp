#pragma once

#include <optional>

#include "node/engine/engine.hpp"
#include "node/scripting/interpreter.hpp"

namespace picket::node {

/// Runs scripts and functions as clients' commands: passes their calls on under that client's
/// user, and keeps the node answering while they take long. Keyspace thread only.
///
/// A script on this shard alone has the engine to itself. Those that are transactions across shards
/// take turns, and hold locks instead.
///
/// Invariant: a run's writes take effect together, or, if it is killed, not at all.
class ScriptRunner {
 public:
  struct Job {
    Interpreter& interpreter;
    Interpreter::Invocation invocation;
    /// None for a script without a "#!" line, whose commands are checked only as they come.
    std::optional<ScriptFlags> flags;
  };

  /// Past busy-reply-threshold, a script lets the node have a turn this often.
  static constexpr Duration kSlice = 1ms;

  explicit ScriptRunner(Engine& engine);

  Status run(Context& ctx, const Job& job);

  /// Writes FUNCTION STATS's "running_script", or fails if a script is in the way.
  Status describe_function(resp::Writer& reply) const;

 private:
  class Run;

  Status check_flags(const Context& ctx, const ScriptFlags& flags) const;
  Status kill(Context& ctx, Args args);

  Engine& engine_;
  const Instant created_ = engine_.host().now();
  ScriptRandom random_;
  Run* alone_ = nullptr;
  std::vector<Run*> taking_turns_;
};

/// What `command` amounts to, for the guards, when it runs a script that has declared this.
catalog::Flags flags_of_run(const catalog::Command& command,
                            const std::optional<ScriptFlags>& declared);

/// The keys and the other arguments of EVAL or FCALL, whose args[2] is `key_count`.
Result<std::pair<Args, Args>> split_keys(Args args, int64_t key_count);

/// The words of a source's first line, which must start with "#!" and be followed by another.
std::optional<std::vector<std::string>> shebang_of(std::string_view source);

}  // namespace picket::node
