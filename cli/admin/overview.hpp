#pragma once

#include <string>
#include <vector>

#include "common/topology/overview.hpp"

namespace picket::cli {

using topology::Overview;

std::string to_tables(const Overview& overview);
std::string to_json(const Overview& overview);

/// Rows as aligned columns, each line after `indent`.
std::string align_columns(const std::vector<std::vector<std::string>>& rows,
                          std::string_view indent = "");

}  // namespace picket::cli
