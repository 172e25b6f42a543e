#pragma once

#include "sentinel/planner/view.hpp"

/// The leader's part in moving slots. All of a move's state is in the document, so a new leader
/// carries on where the last one stopped. Each function edits a draft.
namespace picket::sentinel {

/// Bounds the work that is lost when an attempt fails, and the keys that one seal holds up.
inline constexpr size_t kBatchSlots = 512;

/// An Error is a refusal, which leaves the draft as it was.
Result<topology::Outcome> start_moves(topology::Topology& draft,
                                      const topology::StartMoves& request);
topology::Outcome cancel_moves(topology::Topology& draft, const topology::CancelMoves& request);
topology::Outcome hand_off(topology::Topology& draft, const topology::HandOff& request);
topology::Outcome end_attempt(topology::Topology& draft, const topology::EndAttempt& request);

/// Ends the attempts that have lost a primary, drops the moves that are over, and starts the next
/// batches. Call it after the draft's promotions, so that one commit holds both.
void plan_moves(topology::Topology& draft, const View& view);

}  // namespace picket::sentinel
