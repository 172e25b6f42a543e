#pragma once

#include "tests/sim/cluster.hpp"

/// Faults that no promise covers, but that a cluster must find and heal: a key changes on a replica
/// behind its primary's back, as through a bug or a flipped bit. The cluster must have settled, and
/// nothing else may go wrong meanwhile. What is not healed is reported to the world.
namespace picket::sim {

/// Then a write to the key, which works at the primary, fails at the replica.
void make_a_replay_fail(Cluster& cluster);
/// Nobody touches the key again, so only an audit can tell.
void spoil_an_idle_key(Cluster& cluster);

}  // namespace picket::sim
