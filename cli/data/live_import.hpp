#pragma once

#include "cli/data/import_target.hpp"

namespace picket::cli {

/// Copies a running Redis or Valkey, as its replica, and then forwards its changes until the
/// cut-over. Success means that the target has every change that the source had made by then.
Status import_live(const Address& source, const ImportOptions& options, ImportTarget& target);

}  // namespace picket::cli
