#pragma once

#include <cstdlib>
#include <new>

namespace picket::memory {

/// An allocator whose memory is outside used(), and so outside `maxmemory`. It is for what traffic
/// makes a process hold, which has a budget of its own and must never evict data. Any thread.
template <class Item>
struct Uncounted {
  using value_type = Item;

  Uncounted() = default;
  template <class Other>
  Uncounted(const Uncounted<Other>& /*other*/) {}

  Item* allocate(size_t count) {
    void* block = std::malloc(sizeof(Item[1]) * count);
    if (block == nullptr) throw std::bad_alloc();
    return static_cast<Item*>(block);
  }
  void deallocate(Item* block, size_t /*count*/) { std::free(block); }

  bool operator==(const Uncounted&) const = default;
};

}  // namespace picket::memory
