#include "node/store/slab_source.hpp"

#include <cstdint>
#include <utility>

#include <sys/mman.h>

#include "common/base/check.hpp"

namespace picket::node {
namespace {

constexpr size_t kRegionBytes = 16 << 20;
constexpr size_t kMostResidentSlabs = 64;

char* region_of(void* address) {
  return reinterpret_cast<char*>(reinterpret_cast<uintptr_t>(address) & ~(kRegionBytes - 1));
}

}  // namespace

void* SlabSource::take() {
  const std::scoped_lock lock{mutex_};
  if (std::vector<void*>& free = resident_.empty() ? returned_ : resident_; !free.empty()) {
    void* slab = free.back();
    free.pop_back();
    return slab;
  }
  if (untouched_ == region_end_) map_region();
  return std::exchange(untouched_, untouched_ + kSlabBytes);
}

void SlabSource::give_back(void* slab) {
  std::unique_lock lock{mutex_};
  if (resident_.size() < kMostResidentSlabs) return resident_.push_back(slab);
  lock.unlock();
  // Otherwise the kernel would fill the hole again, to make a huge page of its surroundings.
  madvise(region_of(slab), kRegionBytes, MADV_NOHUGEPAGE);
  madvise(slab, kSlabBytes, MADV_DONTNEED);
  lock.lock();
  returned_.push_back(slab);
}

void SlabSource::map_region() {
  // Twice the size holds one aligned region; the rest is unmapped again.
  auto* const mapped = static_cast<char*>(
      mmap(nullptr, 2 * kRegionBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  INVARIANT(mapped != MAP_FAILED);
  char* const start = region_of(mapped + kRegionBytes);
  munmap(mapped, start - mapped);
  if (start != mapped + kRegionBytes) munmap(start + kRegionBytes, mapped + kRegionBytes - start);
  if (region_end_ != nullptr) madvise(start, kRegionBytes, MADV_HUGEPAGE);
  untouched_ = start;
  region_end_ = start + kRegionBytes;
}

}  // namespace picket::node
