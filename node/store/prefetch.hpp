#pragma once

namespace picket::node {

/// Starts to fetch the line at `address` into the cache. Any address is safe.
inline void prefetch(const void* address) {
  __builtin_prefetch(address);
  // Without an effect that it can see, g++ drops every call of a function that only prefetches.
  asm volatile("");
}

}  // namespace picket::node
