#pragma once

#include <vector>

#include "sentinel/core/pending_requests.hpp"
#include "sentinel/planner/view.hpp"

namespace picket::sentinel {

/// Holds back the answers to committed changes of settings and users. One thread.
///
/// Invariant: an answer leaves without a text only if every process that is not down has adopted
/// its change, or a later one, without a failure.
class Rollouts {
 public:
  /// A process that is up, but has not adopted a change by then, is named in the answer.
  static constexpr Duration kPatience = 10s;

  struct Progress {
    std::vector<PendingRequests::Answered> finished;
    std::vector<Address> to_ping;  ///< Nodes and proxies whose next report is awaited.
  };

  /// `version` is that of a configuration which holds the change.
  void add(PendingRequests::Answered answered, uint64_t version, Instant now);
  /// `own` is this sentinel's adoption.
  Progress step(const topology::Topology& topology, const topology::Adoption& own,
                const View& view);
  [[nodiscard]] Instant next_tick() const { return held_.empty() ? Instant::max() : next_look_; }

 private:
  struct Held {
    PendingRequests::Answered answered;
    uint64_t version = 0;
    Instant deadline;
  };

  std::vector<Held> held_;
  Instant next_look_;
  Duration pause_{};
};

}  // namespace picket::sentinel
