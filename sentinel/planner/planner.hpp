#pragma once

#include <map>
#include <string>

#include "sentinel/planner/view.hpp"

/// The leader's decisions. Each edits a draft of the committed document, which the caller proposes.
namespace picket::sentinel {

/// Carries out a request, and leaves the draft as it was unless the outcome is Done. A request from
/// someone who has seen a later document is Unanswered: this leader has been replaced.
topology::Reply apply(topology::Topology& draft, const topology::Request& request,
                      const View& view);

/// Makes at most one change of voters, and only if the draft still has those of `committed`.
void plan_voters(topology::Topology& draft, const topology::Topology& committed, const View& view);

/// Makes the changes that nobody asks for: promotions, and clearing away what has gone. One thread.
class Planner {
 public:
  explicit Planner(Duration hand_over_timeout) : hand_over_timeout_(hand_over_timeout) {}
  void set_hand_over_timeout(Duration timeout) { hand_over_timeout_ = timeout; }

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

}  // namespace picket::sentinel
