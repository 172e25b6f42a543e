#pragma once

#include <cstdint>
#include <optional>

#include "common/base/result.hpp"
#include "common/base/time.hpp"

namespace picket::node {

/// `count` requests in each `period_seconds`, and up to `max_burst` more than one at once.
struct Quota {
  int64_t max_burst = 0;
  int64_t count = 0;
  int64_t period_seconds = 0;
};

struct ThrottleVerdict {
  bool limited = false;
  int64_t remaining = 0;
  /// Null if the request was allowed, or is too large ever to be.
  std::optional<Duration> retry_after;
  /// Until the whole burst is available again. The bucket's new state is the time plus this.
  Duration reset_after{};
};

/// The generic cell rate algorithm. A bucket's whole state is `drained_at`, the time when the
/// requests allowed so far would have ended had they come at the steady rate. Both times count from
/// 1970. Fails for a quota that is not positive or that reaches beyond the year 2262.
Result<ThrottleVerdict> throttle(const Quota& quota, int64_t quantity, Duration drained_at,
                                 Duration now);

}  // namespace picket::node
