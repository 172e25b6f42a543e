#pragma once

#include "common/base/result.hpp"
#include "common/settings/settings.hpp"
#include "common/topology/messages.hpp"

namespace picket::sentinel {

/// Does `force-new-quorum`, before the sentinel starts. The survivor may have missed the last
/// commits, so this asks every node for the document that it holds, which takes a few seconds at
/// most. It refuses if one cannot tell, unless `accept-data-loss` is set, or if a leader still
/// lives.
Result<topology::SentinelState> recover_alone(topology::SentinelState state,
                                              const Settings& settings);

}  // namespace picket::sentinel
