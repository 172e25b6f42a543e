#pragma once

#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "node/scripting/runner.hpp"

namespace picket::node {

/// The function libraries, with FUNCTION and FCALL.
/// Invariant: no two functions have the same name, in any letter case; a change that would break
/// this, or that fails half way, changes nothing.
class Libraries {
 public:
  /// How long a library's body may take to register its functions.
  static constexpr Duration kLoadTimeLimit = 500ms;

  Libraries(Engine& engine, ScriptRunner& runner);

  /// What the function that an FCALL names has declared, if there is one.
  [[nodiscard]] std::optional<ScriptFlags> flags_for(const Call& call) const;

  /// For a snapshot: the source of each library.
  [[nodiscard]] std::vector<std::string> save() const;
  /// Replaces all libraries.
  Status load(const std::vector<std::string>& sources);

 private:
  struct Library {
    Interpreter::Text source;
    std::vector<RegisteredFunction> functions;
    /// Why a stored library has no functions.
    std::string problem;
  };
  using Shelf = std::map<std::string, std::shared_ptr<const Library>, std::less<>>;

  Status fcall(Context& ctx, Args args);
  Status function_load(Context& ctx, Args args);
  Status function_delete(Context& ctx, Args args);
  Status function_flush(Context& ctx, Args args);
  Status function_list(Context& ctx, Args args);
  Status function_restore(Context& ctx, Args args);
  Status function_stats(Context& ctx, Args args);

  /// A `stored` library, from a snapshot or the stream, was accepted once. It may take any time,
  /// and is kept even if it no longer loads.
  Result<std::shared_ptr<const Library>> build(std::string_view name, std::string_view source,
                                               bool stored);
  Result<std::vector<RegisteredFunction>> functions_of(std::string_view source, Instant deadline);
  [[nodiscard]] Error not_found() const;
  /// Makes `shelf` the libraries.
  Status commit(Shelf shelf);
  /// Likewise, as the effect of a command.
  Status commit(Context& ctx, Shelf shelf);

  Engine& engine_;
  ScriptRunner& runner_;
  Interpreter interpreter_{Interpreter::Kind::Functions, engine_.settings().maxmemory_scripts,
                           engine_.settings().redis_version};
  Shelf shelf_;
  std::unordered_map<std::string, const RegisteredFunction*> functions_;  ///< By lower-case name.
  /// As Dataset::mark(): no reply may show a change to the libraries before that is safe.
  uint64_t mark_ = 0;
};

}  // namespace picket::node
