#pragma once

#include <optional>

#include "node/engine/engine.hpp"
#include "node/scripting/interpreter.hpp"

namespace picket::node {

/// Runs one script or function at a time as a client's command: passes its calls to the engine
/// under that client's user, and keeps the node answering while it takes long. Keyspace thread
/// only.
///
/// Invariant: all of a run's writes are one unit of the stream, and a run that has written is never
/// killed.
class ScriptRunner final : private ScriptHost {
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
  struct Run {
    Context& ctx;
    std::string_view name;
    bool is_function = false;
    bool read_only = false;
    /// Whether all its keys must be in one slot, which is that of the first.
    bool confined = false;
    std::optional<Slot> slot;
    bool wrote = false;
    bool killed = false;
    Instant started;
    Instant resumed;
  };

  void call(Args args, resp::Writer& reply) override;
  Result<bool> permits(Args args) override;
  Status check_in() override;
  [[nodiscard]] Duration clock() const override { return engine_.host().now() - created_; }
  ScriptRandom& random() override { return random_; }

  Status check_flags(const Context& ctx, const ScriptFlags& flags) const;
  /// Null for no command. Otherwise `args` now bear its own name, and may point into `room`.
  const catalog::Command* identify(Args& args, std::vector<std::string_view>& room);
  Status admit(const Call& call);
  bool stays_in_slot(const Call& call);
  Status kill(Context& ctx, Args args);

  Engine& engine_;
  const Instant created_ = engine_.host().now();
  ScriptRandom random_;
  std::optional<Run> run_;
};

/// What `command` amounts to, for the guards, when it runs a script that has declared this.
catalog::Flags flags_of_run(const catalog::Command& command,
                            const std::optional<ScriptFlags>& declared);

/// The keys and the other arguments of EVAL or FCALL, whose args[2] is `key_count`.
Result<std::pair<Args, Args>> split_keys(Args args, int64_t key_count);

/// The words of a source's first line, which must start with "#!" and be followed by another.
std::optional<std::vector<std::string>> shebang_of(std::string_view source);

}  // namespace picket::node
