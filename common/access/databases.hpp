#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "common/catalog/command.hpp"

namespace picket::access {

/// The databases that a selector may use, under Valkey's rules `db=1,2`, `alldbs` and `resetdbs`.
/// At first it may use all.
class AllowedDatabases {
 public:
  /// Returns whether `rule` is one of the three.
  Result<bool> apply(std::string_view rule);

  /// Nothing if the request is allowed while `selected` is the client's database. Otherwise the
  /// position of the argument that names a forbidden database, or 0 if none does.
  [[nodiscard]] std::optional<size_t> check(const catalog::Command& command, Args args,
                                            int selected) const;
  [[nodiscard]] bool are_all() const { return !only_; }
  /// The rule that would rebuild it. Empty if all are allowed.
  [[nodiscard]] std::string rule() const;

 private:
  std::optional<std::set<int64_t>> only_;
};

}  // namespace picket::access
