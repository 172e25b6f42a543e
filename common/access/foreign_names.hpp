#pragma once

#include <string_view>

/// What ACL rules that were written for Redis, Valkey or their Sentinels name, and the catalog does
/// not have. Names are in lower case.
namespace picket::access {

/// Such as "module|load", "json.get" or "sentinel|masters".
bool is_foreign_command(std::string_view name);
/// Without the "@".
bool is_foreign_category(std::string_view name);

/// Whether that subcommand of SENTINEL changes anything.
bool changes_sentinel(std::string_view subcommand);

}  // namespace picket::access
