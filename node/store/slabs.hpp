#pragma once

#include <cstddef>

/// Memory for entries, members, packed blocks and buckets, in sizes 8 bytes apart. A general
/// allocator's sizes are up to a quarter apart, and most of a keyspace is such small blocks. They
/// count in memory::used(). Any thread may call.
namespace picket::node::slabs {

inline constexpr size_t kStep = 8;

/// Aligned to 8 bytes, and to a cache line if `size` is a multiple of one. `size` is not 0.
[[nodiscard]] void* allocate(size_t size);
/// `size` is what allocate() was given.
void release(void* block, size_t size);
/// The bytes that such a block really takes.
size_t footprint(const void* block, size_t size);

}  // namespace picket::node::slabs
