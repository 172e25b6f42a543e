#pragma once

#include <cstdint>

/// The lowest limits of this process's control group and those above it, in either version of
/// Linux's interface. Each is UINT64_MAX if there is none. Any thread.
namespace picket::node {

uint64_t cgroup_memory_limit();
/// In whole cores.
uint64_t cgroup_core_limit();

}  // namespace picket::node
