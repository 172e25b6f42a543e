#pragma once

#include <string>
#include <vector>

#include "common/base/time.hpp"
#include "common/catalog/command.hpp"

/// Commands as operators are shown them, without passwords.
namespace picket::frontend {

std::vector<std::string_view> redacted(const catalog::Command& command, Args args);

/// A line of MONITOR. `source` is the client's address, or "lua".
std::string monitor_line(Duration unix_time, int db, std::string_view source,
                         const catalog::Command& command, Args args);

}  // namespace picket::frontend
