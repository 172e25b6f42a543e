#include "cli/data/selection.hpp"

#include <algorithm>

#include "common/base/numbers.hpp"
#include "common/base/text.hpp"

namespace picket::cli {
namespace {

std::optional<int> to_database(std::string_view text) {
  const std::optional<uint64_t> number = to_unsigned(text);
  if (!number || *number >= kDatabaseCount) return std::nullopt;
  return static_cast<int>(*number);
}

}  // namespace

Result<Selection> Selection::parse(const std::vector<std::string>& databases,
                                   std::vector<std::string> patterns) {
  Selection selection;
  selection.patterns_ = std::move(patterns);
  auto& targets = selection.targets_;
  for (const std::string_view pair : databases) {
    const size_t colon = pair.find(':');
    const std::optional<int> from = to_database(pair.substr(0, colon));
    const std::optional<int> to = to_database(pair.substr(colon + 1));
    if (colon == pair.npos || !from || !to) {
      return fail("--db takes FROM:TO, two numbers from 0 to {}, not {}", kDatabaseCount - 1,
                  quote(pair));
    }
    if (targets[*from] == to) continue;
    if (targets[*from]) return fail("--db sends database {} to two places", *from);
    if (std::ranges::count(targets, to) > 0) return fail("--db sends two databases to {}", *to);
    targets[*from] = to;
  }
  return selection;
}

bool Selection::takes(std::string_view key) const {
  return patterns_.empty() ||
         std::ranges::any_of(patterns_, [&](auto& pattern) { return glob_match(pattern, key); });
}

Result<int> Selection::target_of(int db) const {
  if (db < 0 || db >= kDatabaseCount) {
    return fail("the source uses database {}, and Picket has 0 to {}", db, kDatabaseCount - 1);
  }
  if (const std::optional<int> named = targets_[db]) return *named;
  if (std::ranges::count(targets_, db) == 0) return db;
  return fail("the source has keys in database {0}, where --db sends another: add --db {0}:N", db);
}

bool Selection::maps_databases() const {
  return std::ranges::any_of(targets_, &std::optional<int>::has_value);
}

}  // namespace picket::cli
