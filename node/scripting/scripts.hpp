#pragma once

#include <deque>
#include <memory>
#include <string>
#include <unordered_map>

#include "node/scripting/runner.hpp"

namespace picket::node {

/// The scripts that EVAL and SCRIPT LOAD have cached, and the commands that use them. They travel
/// in the stream and in snapshots, so that EVALSHA still works after a failover or a restart.
class Scripts {
 public:
  /// Beyond either limit, the script that was cached first is forgotten.
  static constexpr size_t kMaxScripts = 65'536;
  static constexpr size_t kMaxSourceBytes = 128 << 20;
  /// A small maxmemory-scripts lowers both, so that the cache leaves scripts room to run.
  static constexpr size_t kBudgetPerScript = 4096;
  static constexpr size_t kBudgetPerSourceByte = 8;

  Scripts(Engine& engine, ScriptRunner& runner);

  /// What the script that an EVAL or an EVALSHA names has declared, if anything.
  [[nodiscard]] std::optional<ScriptFlags> flags_for(const Call& call) const;

  /// The oldest first. Valid until the cache changes.
  [[nodiscard]] std::vector<std::string_view> sources() const;
  /// The whole cache, for a snapshot: the RESP form of "1" (the version) and each source.
  [[nodiscard]] std::string save() const;
  /// Replaces the cache with what save() gave, or empties it.
  Status load(std::string_view saved);

 private:
  struct Script {
    Interpreter::Text source;
    std::optional<ScriptFlags> flags;
    Result<LuaReference> function;
    bool replicated = false;
  };
  using Cache = std::unordered_map<std::string, Script, TextHash, std::equal_to<>>;
  using Cached = Cache::value_type;

  Status eval(Context& ctx, Args args);
  Status evalsha(Context& ctx, Args args);
  Status run(Context& ctx, Cached& cached, const std::pair<Args, Args>& arguments);
  Status script_load(Context& ctx, Args args);
  Status script_exists(Context& ctx, Args args);
  Status script_show(Context& ctx, Args args);
  Status script_flush(Context& ctx, Args args);

  /// A `stored` source is kept even if it does not compile, and then fails whenever it is called.
  Result<Cached*> cache(std::string_view source, bool stored);
  void forget_oldest();
  void replicate(Context& ctx, Cached& cached);
  void clear();

  Engine& engine_;
  ScriptRunner& runner_;
  /// A script that waits for another shard keeps its interpreter through a SCRIPT FLUSH.
  std::shared_ptr<Interpreter> interpreter_;
  Cache cache_;  ///< By SHA-1.
  std::deque<const Cached*> by_age_;
  size_t source_bytes_ = 0;
  size_t broken_ = 0;
  uint64_t forgotten_ = 0;
};

}  // namespace picket::node
