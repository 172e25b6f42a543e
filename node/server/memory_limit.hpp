#pragma once

#include <cstdint>

namespace picket::node {

/// The lowest limit on memory of this process's control group and those above it, in either
/// version of Linux's interface. UINT64_MAX if there is none. Any thread.
uint64_t cgroup_memory_limit();

}  // namespace picket::node
