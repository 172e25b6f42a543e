#pragma once

#include <cstddef>

/// Counts what `new` hands out, which is what `maxmemory` limits.
namespace picket::memory {

/// Live bytes. Exact for the calling thread; each other thread may be 16 KB behind.
size_t used();

/// The real size of a block from `new`, which is at least what was asked for.
size_t block_size(const void* block);

}  // namespace picket::memory
