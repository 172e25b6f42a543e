#pragma once

#include "node/mirror/target.hpp"
#include "node/store/entry.hpp"

/// What the source's keys and changes come to at a target. Each deadline is parked, and the
/// position takes note that there are some.
namespace picket::node::mirror {

Words copy_of(const Entry& entry, const Target& target, Position& position);

/// None, one or several commands. For a Redis Cluster, those that can be split by key are.
Result<std::vector<Words>> translate(const feed::Change& change, const Target& target,
                                     Position& position);

/// Whether a Redis Cluster would refuse it for its keys' slots.
bool crosses_slots(const Words& words);
/// Works out from the target's keys what such a command makes of them. Unless the position takes
/// note of that first, a restart would work it out again from keys that are half changed.
Result<std::vector<Step>> work_out(const Step& step, Target& target, const io::Clock& clock,
                                   Omissions& omissions);

/// Gives every key and field its own deadline again.
Status unpark_deadlines(Target& target, Position& position);

}  // namespace picket::node::mirror
