#include "node/store/slabs.hpp"

#include <array>
#include <cstdint>
#include <cstring>
#include <mutex>
#include <new>
#include <utility>

#include <boost/intrusive/list.hpp>

#include "common/base/memory.hpp"
#include "node/store/slab_source.hpp"

namespace picket::node::slabs {
namespace {

constexpr size_t kCacheLine = 64;
constexpr size_t kSlabBytes = SlabSource::kSlabBytes;
constexpr size_t kLargest = 1024;

bool fits_a_slab([[maybe_unused]] size_t size) {
#ifdef PICKET_ADDRESS_SANITIZER
  return false;  // It can watch only the blocks that it hands out itself.
#else
  return size <= kLargest;
#endif
}

size_t rounded(size_t size) { return (size + kStep - 1) / kStep * kStep; }

std::align_val_t alignment_for(size_t size) {
  return std::align_val_t{size % kCacheLine == 0 ? kCacheLine : kStep};
}

/// The head of kSlabBytes of equal blocks, at an address that is a multiple of kSlabBytes.
class alignas(kCacheLine) Slab : public boost::intrusive::list_base_hook<> {
 public:
  static Slab& holding(void* block) {
    return *reinterpret_cast<Slab*>(reinterpret_cast<uintptr_t>(block) & ~(kSlabBytes - 1));
  }

  explicit Slab(size_t block_size) : block_size_(block_size) {}

  static size_t capacity(size_t block_size) { return (kSlabBytes - sizeof(Slab)) / block_size; }

  [[nodiscard]] bool empty() const { return used_ == 0; }
  [[nodiscard]] bool full() const { return sizeof(Slab) + (used_ + 1) * block_size_ > kSlabBytes; }
  /// A few gaps are not worth moving all the other blocks for.
  [[nodiscard]] bool has_gaps() const { return 32 * used_ < 31 * capacity(block_size_); }

  void* take() {
    ++used_;
    if (freed_ != nullptr) return std::exchange(freed_, freed_->next);
    return std::exchange(untouched_, untouched_ + block_size_);
  }
  void give_back(void* block) {
    --used_;
    freed_ = new (block) Freed{freed_};
  }

 private:
  struct Freed {
    Freed* next;
  };

  const size_t block_size_;
  size_t used_ = 0;
  Freed* freed_ = nullptr;
  char* untouched_ = reinterpret_cast<char*>(this + 1);
};

// This and the classes are never destroyed: a thread may still be freeing when the process exits.
SlabSource& source() {
  static auto& source = *new SlabSource;
  return source;
}

/// The slabs of one block size. Its lock is contended only while a large value or a flushed
/// database is freed.
class SizeClass {
 public:
  void* take(size_t block_size) {
    const std::scoped_lock lock{mutex_};
    if (with_room_.empty()) {
      with_room_.push_front(*new (source().take()) Slab{block_size});
      ++slabs_;
    }
    ++blocks_;
    Slab& slab = with_room_.front();
    void* block = slab.take();
    if (slab.full()) with_room_.pop_front();
    return block;
  }

  void give_back(void* block) {
    Slab& slab = Slab::holding(block);
    std::unique_lock lock{mutex_};
    if (slab.full()) with_room_.push_front(slab);
    slab.give_back(block);
    --blocks_;
    // The last slab stays, or a key that comes and goes would take one each time.
    if (!slab.empty() || with_room_.size() == 1) return;
    with_room_.erase(with_room_.iterator_to(slab));
    --slabs_;
    lock.unlock();
    source().give_back(&slab);
  }

  bool should_move(void* block) {
    const Slab& slab = Slab::holding(block);
    const std::scoped_lock lock{mutex_};
    const bool should = slab.has_gaps() && &slab != &with_room_.front();
    moves_ += should ? 1 : 0;
    return should;
  }

  void add_to(Usage& total, size_t block_size) {
    const std::scoped_lock lock{mutex_};
    total.live_bytes += blocks_ * block_size;
    total.gap_bytes += (slabs_ * Slab::capacity(block_size) - blocks_) * block_size;
    total.moves += moves_;
  }

 private:
  std::mutex mutex_;
  boost::intrusive::list<Slab> with_room_;
  size_t blocks_ = 0;
  size_t slabs_ = 0;
  uint64_t moves_ = 0;
};

SizeClass& class_of(size_t block_size) {
  static auto& classes = *new std::array<SizeClass, kLargest / kStep>;
  return classes[block_size / kStep - 1];
}

}  // namespace

void* allocate(size_t size) {
  if (!fits_a_slab(size)) return ::operator new(size, alignment_for(size));
  size = rounded(size);
  memory::count(static_cast<int64_t>(size));
  return class_of(size).take(size);
}

void release(void* block, size_t size) {
  if (!fits_a_slab(size)) return ::operator delete(block, alignment_for(size));
  size = rounded(size);
  memory::count(-static_cast<int64_t>(size));
  class_of(size).give_back(block);
}

size_t footprint(const void* block, size_t size) {
  return fits_a_slab(size) ? rounded(size) : memory::block_size(block);
}

bool should_move(void* block, size_t size) {
  // Under the address sanitizer every small block moves, which exposes any pointer left behind.
  return fits_a_slab(size) ? class_of(rounded(size)).should_move(block) : size <= kLargest;
}

void* move(void* block, size_t size) {
  void* moved = std::memcpy(allocate(size), block, size);
  release(block, size);
  return moved;
}

Usage usage() {
  Usage total;
  for (size_t size = kStep; size <= kLargest; size += kStep) class_of(size).add_to(total, size);
  return total;
}

}  // namespace picket::node::slabs
