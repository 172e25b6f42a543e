#pragma once

#include <map>
#include <string>

#include "sentinel/planner/view.hpp"

/// Every way in which a shard's primary or in-sync set changes; promotion.hpp says who may be
/// chosen. Each function edits a draft; an Error is a refusal, which leaves the draft as it was.
namespace picket::sentinel {

/// The changes that nobody asks for. One thread.
class Succession {
 public:
  explicit Succession(Duration hand_over_timeout) : hand_over_timeout_(hand_over_timeout) {}
  void set_hand_over_timeout(Duration timeout) { hand_over_timeout_ = timeout; }

  /// Replaces failed primaries, relieves those of priority 0, and calls off stuck hand-overs.
  void plan(topology::Topology& draft, const View& view);

 private:
  struct Waiting {
    uint64_t epoch = 0;
    Instant since;
  };

  void plan_hand_over(const topology::Topology& draft, topology::Shard& shard, const View& view);

  Duration hand_over_timeout_;
  std::map<std::string, Waiting> hand_overs_;  ///< By shard.
};

/// An operator's request. It names a successor, or promotes at once if the primary has failed.
Result<topology::Outcome> fail_over(topology::Topology& draft, const topology::Failover& request,
                                    const View& view);
/// A primary's requests, each a compare-and-swap on the shard's revision.
topology::Outcome finish_hand_over(topology::Topology& draft, const topology::HandOver& request,
                                   const View& view);
topology::Outcome set_in_sync(topology::Topology& draft, const topology::SetInSync& request);

}  // namespace picket::sentinel
