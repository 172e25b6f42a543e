#pragma once

#include "sentinel/planner/succession.hpp"

/// The leader's decisions. Each edits a draft of the committed document, which the caller proposes.
namespace picket::sentinel {

/// Carries out a request, and leaves the draft as it was unless the outcome is Done. A request from
/// someone who has seen a later document is Unanswered: this leader has been replaced.
topology::Reply apply(topology::Topology& draft, const topology::Request& request,
                      const View& view);

/// Makes the changes that nobody asks for, after the requests.
void plan(topology::Topology& draft, const topology::Topology& committed, Succession& succession,
          const View& view);

}  // namespace picket::sentinel
