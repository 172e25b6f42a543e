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

  /// For a snapshot: the source of each library.
  [[nodiscard]] std::vector<std::string> save() const;
  /// Replaces all libraries.
  Status load(const std::vector<std::string>& sources);

 private:
  struct Library {
    std::string source;
    std::vector<RegisteredFunction> functions;
  };
  using Shelf = std::map<std::string, std::shared_ptr<const Library>, std::less<>>;
  struct Callable {
    const Library* library;
    const RegisteredFunction* function;
  };

  Status fcall(Context& ctx, Args args);
  Status function_load(Context& ctx, Args args);
  Status function_delete(Context& ctx, Args args);
  Status function_flush(Context& ctx, Args args);
  Status function_list(Context& ctx, Args args);
  Status function_restore(Context& ctx, Args args);
  Status function_stats(Context& ctx, Args args);

  /// What loaded once must load again on a busy replica, so only a client's library is `timed`.
  Result<std::shared_ptr<const Library>> build(std::string_view source, bool timed);
  /// Makes `shelf` the libraries.
  Status commit(Shelf shelf);
  /// Likewise, as the effect of a command.
  Status commit(Context& ctx, Shelf shelf);

  Engine& engine_;
  ScriptRunner& runner_;
  Interpreter interpreter_{Interpreter::Kind::Functions};
  Shelf shelf_;
  std::unordered_map<std::string, Callable> functions_;  ///< By lower-case name.
  /// As Dataset::mark(): no reply may show a change to the libraries before that is safe.
  uint64_t mark_ = 0;
};

}  // namespace picket::node
