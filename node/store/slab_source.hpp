#pragma once

#include <cstddef>
#include <mutex>
#include <vector>

namespace picket::node {

/// Takes slabs from the kernel and gives them back. Any thread may call.
///
/// Beyond the first region they lie in huge pages, which make a random look-up cheaper. Servers
/// that fork must avoid those; this one does not fork.
class SlabSource {
 public:
  /// Small, because one live block keeps a whole slab from other uses.
  static constexpr size_t kSlabBytes = 16 * 1024;

  /// Aligned to kSlabBytes.
  [[nodiscard]] void* take();
  void give_back(void* slab);

 private:
  void map_region();

  std::mutex mutex_;
  char* untouched_ = nullptr;
  char* region_end_ = nullptr;
  std::vector<void*> resident_;  ///< Free, and kept for the next taker.
  std::vector<void*> returned_;  ///< Free, and only addresses.
};

}  // namespace picket::node
