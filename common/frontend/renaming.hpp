#pragma once

#include <string>
#include <vector>

#include "common/catalog/renames.hpp"
#include "common/settings/settings.hpp"

namespace picket::frontend {

/// The name that a proxy's connections to nodes give themselves.
inline constexpr std::string_view kProxyClientName = "picket-proxy";

/// What the `rename-command` lines come to, and what in them could not be done as it was written.
catalog::Renames renames_of(const Settings& settings);
std::vector<std::string> renaming_warnings(const Settings& settings);

}  // namespace picket::frontend
