#pragma once

#include <cstddef>
#include <cstdint>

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

// For defragmentation. New blocks fill one slab of their size at a time. So once every block that
// should_move() has been allocated anew, the slabs are either nearly full or given back.

/// Whether the block is in a slab with gaps, other than the one being filled. It counts as a move.
[[nodiscard]] bool should_move(void* block, size_t size);
/// Copies the block's bytes to a new block, and releases it.
[[nodiscard]] void* move(void* block, size_t size);
/// The block's address after it has moved, if it should.
template <class T>
[[nodiscard]] T* defragment(T* block, size_t size) {
  return should_move(block, size) ? static_cast<T*>(move(block, size)) : block;
}

/// Of the whole process.
struct Usage {
  size_t live_bytes = 0;
  size_t gap_bytes = 0;  ///< Of the free blocks in slabs that have live ones.
  uint64_t moves = 0;
};
Usage usage();

}  // namespace picket::node::slabs
