#pragma once

#include "common/topology/requests.hpp"

namespace picket::sentinel {

/// A compare-and-swap on the version of the cluster's settings and users. What they mean is checked
/// by whoever drafts them. An Error is a refusal, which leaves the draft as it was.
Result<topology::Outcome> configure(topology::Topology& draft, const topology::Configure& request);

}  // namespace picket::sentinel
