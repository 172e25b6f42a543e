#pragma once

#include "node/core/placement/view.hpp"
#include "node/engine/call.hpp"

namespace picket::node {

/// Refuses to write JSON or a sketch while a replica may be of a release that cannot read it.
Status check_new_types(const Call& call, const ClusterView& view);

}  // namespace picket::node
