#include "node/store/slab_source.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

#include <sys/mman.h>
#include <unistd.h>

#include "common/base/check.hpp"

namespace picket::node {
namespace {

constexpr size_t kRegionBytes = 16 << 20;
/// Below this, the unused part of a huge page would be a large share of the memory.
constexpr size_t kRegionsInSmallPages = 2;
constexpr size_t kMostResidentSlabs = 64;

char* aligned_down(void* address, size_t alignment) {
  return reinterpret_cast<char*>(reinterpret_cast<uintptr_t>(address) & ~(alignment - 1));
}

}  // namespace

SlabSource::SlabSource() : page_bytes_(std::max<size_t>(sysconf(_SC_PAGESIZE), kSlabBytes)) {}

void* SlabSource::take() {
  const std::scoped_lock lock{mutex_};
  if (!resident_.empty()) {
    void* slab = resident_.back();
    resident_.pop_back();
    return slab;
  }
  if (!stranded_.empty()) return stranded_.extract(stranded_.begin()).value();
  char* const page = take_page();
  for (size_t at = kSlabBytes; at < page_bytes_; at += kSlabBytes) stranded_.insert(page + at);
  return page;
}

char* SlabSource::take_page() {
  if (!returned_.empty()) {
    char* page = returned_.back();
    returned_.pop_back();
    return page;
  }
  if (untouched_ == region_end_) map_region();
  return std::exchange(untouched_, untouched_ + page_bytes_);
}

void SlabSource::give_back(void* slab) {
  std::unique_lock lock{mutex_};
  if (resident_.size() < kMostResidentSlabs) return resident_.push_back(slab);
  char* const page = aligned_down(slab, page_bytes_);
  const auto first = stranded_.lower_bound(page);
  const auto last = stranded_.lower_bound(page + page_bytes_);
  if ((std::distance(first, last) + 1) * kSlabBytes < page_bytes_) {
    stranded_.insert(static_cast<char*>(slab));
    return;
  }
  stranded_.erase(first, last);
  lock.unlock();
  // Otherwise the kernel would fill the hole again, to make a huge page of its surroundings.
  madvise(aligned_down(page, kRegionBytes), kRegionBytes, MADV_NOHUGEPAGE);
  madvise(page, page_bytes_, MADV_DONTNEED);
  lock.lock();
  returned_.push_back(page);
}

void SlabSource::map_region() {
  // Twice the size holds one aligned region; the rest is unmapped again.
  auto* const mapped = static_cast<char*>(
      mmap(nullptr, 2 * kRegionBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  INVARIANT(mapped != MAP_FAILED);
  char* const start = aligned_down(mapped + kRegionBytes, kRegionBytes);
  munmap(mapped, start - mapped);
  if (start != mapped + kRegionBytes) munmap(start + kRegionBytes, mapped + kRegionBytes - start);
  if (++regions_ > kRegionsInSmallPages) madvise(start, kRegionBytes, MADV_HUGEPAGE);
  untouched_ = start;
  region_end_ = start + kRegionBytes;
}

}  // namespace picket::node
