#pragma once

#include <algorithm>
#include <functional>

#include "common/base/time.hpp"
#include "node/replication/offset.hpp"

namespace picket::node::repl {

/// Tells a primary's feeds which lease its output needs. The gate reports every ticket that it is
/// asked about, so nobody who waits at it has to think of leases. Keyspace thread only.
///
/// Invariant: a step follows whenever a ticket is later than the leases that have been asked for.
class LeaseDemand {
 public:
  /// Leases are renewed ahead of need for this long after a read.
  static constexpr Duration kAfterLastRead = 1s;

  /// What the feeds have done by the end of a step.
  struct Supply {
    Offset stream_end = 0;
    Instant last_frame = Instant::min();
    Instant asked_until = Instant::max();  ///< By every feed that can send.
  };

  explicit LeaseDemand(std::function<void()> request_step)
      : request_step_(std::move(request_step)) {}

  void note(Offset offset, Instant time) {
    // A write is followed by a frame anyway, and the answer to that is lease enough for it.
    if (time > supply.last_frame && offset <= supply.stream_end)
      last_read_ = std::max(last_read_, time);
    if (time <= wanted_until_) return;
    wanted_until_ = time;
    if (time > supply.asked_until) request_step_();
  }

  [[nodiscard]] Instant wanted_until() const { return wanted_until_; }
  [[nodiscard]] bool has_readers(Instant now) const { return now < last_read_ + kAfterLastRead; }

  Supply supply;

 private:
  std::function<void()> request_step_;
  Instant wanted_until_ = Instant::min();
  Instant last_read_ = Instant::min();
};

}  // namespace picket::node::repl
