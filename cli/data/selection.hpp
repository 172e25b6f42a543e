#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "common/base/result.hpp"
#include "common/catalog/slot.hpp"

namespace picket::cli {

/// Which keys an import takes, and into which databases. A plain value.
/// Invariant: no two databases of the source go to the same one.
class Selection {
 public:
  /// Each of `databases` is FROM:TO. Without a pattern, every key is taken.
  static Result<Selection> parse(const std::vector<std::string>& databases,
                                 std::vector<std::string> patterns);

  [[nodiscard]] bool takes(std::string_view key) const;
  /// A database that is not named keeps its number. That fails if another was given the number.
  [[nodiscard]] Result<int> target_of(int db) const;
  [[nodiscard]] bool maps_databases() const;

 private:
  std::array<std::optional<int>, kDatabaseCount> targets_;
  std::vector<std::string> patterns_;
};

}  // namespace picket::cli
