#pragma once

#include "cli/data/commands.hpp"
#include "cli/data/import_target.hpp"

namespace picket::cli {

/// Copies an RDB file, an append-only file or a data folder.
Status import_files(const DataPath& source, ImportTarget& target);

}  // namespace picket::cli
