#pragma once

#include "sentinel/planner/view.hpp"

namespace picket::sentinel {

/// Gives the cluster as many databases as any node needs. New ones are dealt out to the shards that
/// hold something already, once the feature level allows them and nothing is moving.
void plan_databases(topology::Topology& draft, const View& view);

}  // namespace picket::sentinel
