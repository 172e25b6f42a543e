#pragma once

#include <cstddef>
#include <mutex>
#include <set>
#include <vector>

namespace picket::node {

/// Takes slabs from the kernel and gives them back. Any thread may call.
///
/// Beyond the first regions they lie in huge pages, which make a random look-up cheaper. Servers
/// that fork must avoid those; this one does not fork.
///
/// Invariant: the kernel gets memory back only in whole pages, of which every slab is free.
class SlabSource {
 public:
  /// Small, because one live block keeps a whole slab from other uses.
  static constexpr size_t kSlabBytes = 16 * 1024;

  SlabSource();

  /// Aligned to kSlabBytes.
  [[nodiscard]] void* take();
  void give_back(void* slab);

 private:
  char* take_page();
  void map_region();

  /// The kernel's page, or a slab where that is larger.
  const size_t page_bytes_;
  std::mutex mutex_;
  size_t regions_ = 0;
  char* untouched_ = nullptr;
  char* region_end_ = nullptr;
  std::vector<void*> resident_;  ///< Free, and kept for the next taker.
  std::set<char*> stranded_;     ///< Free, in a page that is still in use.
  std::vector<char*> returned_;  ///< Free pages, and only addresses.
};

}  // namespace picket::node
