#pragma once

#include <string>
#include <vector>

#include "common/base/result.hpp"
#include "common/settings/settings.hpp"

namespace picket::cli {

/// Runs a node, a sentinel or a proxy until it is stopped. `arguments` is an optional
/// configuration file followed by flags.
Status serve(ProcessRole role, const std::vector<std::string>& arguments);

}  // namespace picket::cli
