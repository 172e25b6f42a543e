#pragma once

#include "common/base/text.hpp"
#include "common/base/time.hpp"

namespace picket::runtime {

inline constexpr Duration kLongestFreeze = 120s;

/// Does `PICKET DRILL KILL` or `PICKET DRILL PAUSE milliseconds`, by which `picket drill` has a
/// live process harm itself. The fault comes a moment later, so that the caller's OK gets out
/// first. `allowed` is the setting allow-drills.
Status schedule_fault(Args command, bool allowed);

}  // namespace picket::runtime
