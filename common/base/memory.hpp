#pragma once

#include <cstddef>
#include <cstdint>

/// Counts what `new` hands out, which is what `maxmemory` limits.
namespace picket::memory {

/// Live bytes. Exact for the calling thread; each other thread may be 16 KB behind.
size_t used();

/// Adds to used(), or takes from it, for memory that does not come from `new`.
void count(int64_t bytes);

/// From now on the calling thread calls `pause` each time its count has moved by 16 KB.
void pause_between_steps(void (*pause)());

/// The real size of a block from `new`, which is at least what was asked for.
size_t block_size(const void* block);

}  // namespace picket::memory
