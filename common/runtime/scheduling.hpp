#pragma once

#include <cstddef>

namespace picket::runtime {

/// The cores that the calling thread may run on.
size_t usable_cores();

/// For a thread that works beside an event loop: where the two share a core, the loop comes first.
/// The calling thread gets a smaller share of it, and offers it up while it frees memory, so that a
/// request need not wait for the scheduler's next tick. It is never starved.
void give_way_to_loops();

}  // namespace picket::runtime
