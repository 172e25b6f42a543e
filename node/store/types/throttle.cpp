#include "node/store/types/throttle.hpp"

#include <algorithm>

namespace picket::node {

Result<ThrottleVerdict> throttle(const Quota& quota, int64_t quantity, Duration drained_at,
                                 Duration now) {
  using Nanos = __int128_t;
  if (quota.max_burst < 0 || quota.count < 0 || quota.period_seconds < 0 || quantity < 0) {
    return fail("ERR value is out of range, must be positive");
  }
  const Nanos period = Nanos{quota.period_seconds} * std::nano::den;
  const Nanos interval = quota.count == 0 ? 0 : period / quota.count;
  if (interval == 0) return fail("ERR Zero rates are not supported");
  const Nanos limit = Nanos{quota.max_burst} + 1;
  if (limit > (Duration::max() - now).count() / interval) return fail("ERR value is out of range");

  const Nanos tolerance = interval * limit;
  Nanos backlog = (std::max(drained_at, now) - now).count();
  ThrottleVerdict verdict;
  if (quantity > limit) {
    verdict.limited = true;
  } else if (const Nanos wanted = backlog + interval * quantity; wanted > tolerance) {
    verdict.limited = true;
    verdict.retry_after = Duration{static_cast<int64_t>(wanted - tolerance)};
  } else {
    backlog = wanted;
  }
  verdict.remaining = static_cast<int64_t>(std::max<Nanos>(tolerance - backlog, 0) / interval);
  verdict.reset_after = Duration{static_cast<int64_t>(backlog)};
  return verdict;
}

}  // namespace picket::node
