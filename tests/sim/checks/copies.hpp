#pragma once

#include "tests/sim/processes/node.hpp"

/// Checks of what nodes that are up hold.
namespace picket::sim {

/// Names a key in which the two differ, or is empty. Every stored entry counts, also one that is
/// hidden or has expired.
std::string find_difference(Node& first, Node& second);

/// Whether it stores a key that `shard` does not own.
bool has_leftovers(Node& node, const topology::Shard& shard);

}  // namespace picket::sim
