#pragma once

#include "cli/data/import_target.hpp"

namespace picket::cli {

/// Copies a running Redis or Valkey, as its replica, and then forwards its changes until the
/// cut-over: a signal, or `idle_seconds` without a change unless that is zero. Of a Redis Cluster
/// it follows every primary, or only `source` if the target is merging.
///
/// Success means that the source had stopped changing, and that the target was found equal to it.
Status import_live(const Endpoint& source, double idle_seconds, ImportTarget& target);

}  // namespace picket::cli
