#include "common/access/databases.hpp"

#include <vector>

#include <fmt/format.h>

#include "common/base/numbers.hpp"

namespace picket::access {
namespace {

/// The positions of the arguments that name databases.
std::vector<size_t> named_databases(const catalog::Command& command, Args args) {
  if (command.name == "select") return {1};
  if (command.name == "swapdb") return {1, 2};
  if (command.name == "move") return {2};
  std::vector<size_t> positions;
  for (size_t i = 3; command.name == "copy" && i + 1 < args.size(); ++i) {
    if (iequals(args[i], "db")) positions.push_back(++i);
  }
  return positions;
}

bool uses_selected_database(const catalog::Command& command) {
  using enum catalog::Category;
  if (command.name == "swapdb") return false;
  return command.categories.any(Keyspace | Read | Write) ||
         (command.has_keys() && !command.names_channels());
}

}  // namespace

Result<bool> AllowedDatabases::apply(std::string_view rule) {
  if (iequals(rule, "alldbs")) {
    only_.reset();
    return true;
  }
  const bool lists = iequals(rule.substr(0, 3), "db=");
  if (!lists && !iequals(rule, "resetdbs")) return false;
  std::set<int64_t> listed;
  for (size_t at = 3; lists && at <= rule.size();) {
    const std::string_view item = rule.substr(at, rule.find(',', at) - at);
    const auto index = to_integer(item);
    if (!index) return fail("Syntax error");
    if (*index < 0 || *index > INT32_MAX) return fail("The provided database ID is out of range");
    listed.insert(*index);
    at += item.size() + 1;
  }
  only_ = std::move(listed);
  return true;
}

std::optional<size_t> AllowedDatabases::check(const catalog::Command& command, Args args,
                                              int selected) const {
  if (!only_) return std::nullopt;
  if (command.name == "flushall") return 0;
  // Only database 0 has slots.
  if (command.name.ends_with("keysinslot") && !only_->contains(0)) return 0;
  if (uses_selected_database(command) && !only_->contains(selected)) return 0;
  for (const size_t position : named_databases(command, args)) {
    // What is no number is left for the command to refuse.
    const auto index = position < args.size() ? to_integer(args[position]) : std::nullopt;
    if (index && !only_->contains(*index)) return position;
  }
  return std::nullopt;
}

std::string AllowedDatabases::rule() const {
  if (!only_) return "";
  return only_->empty() ? "resetdbs" : fmt::format("db={}", fmt::join(*only_, ","));
}

}  // namespace picket::access
