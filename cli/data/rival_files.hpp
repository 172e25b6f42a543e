#pragma once

#include "cli/data/commands.hpp"

namespace picket::cli {

/// Redis loads a folder's append-only file or its snapshot, as it is configured, and never cleans
/// away the other. Where nobody has said which, the append-only file is taken. This fails, naming
/// both, if that one may be the older and they differ. It may load the data to find out.
Status check_rival_files(const DataPath& folder);

}  // namespace picket::cli
