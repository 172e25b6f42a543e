#include "node/store/slabs.hpp"

#include <cstring>
#include <thread>

#include "common/base/memory.hpp"
#include "common/base/random.hpp"
#include "tests/support/catch.hpp"

namespace picket::node {
namespace {

/// A block that notices if anything else writes into it.
class MarkedBlock {
 public:
  explicit MarkedBlock(Random& random)
      : size_(1 + random.below(random.below(4) == 0 ? 1500 : 100)),
        mark_(static_cast<char>(random.next())),
        bytes_(static_cast<char*>(slabs::allocate(size_))) {
    std::memset(bytes_, mark_, size_);
  }

  /// Returns whether it was intact and well aligned.
  [[nodiscard]] bool release() const {
    const bool aligned = reinterpret_cast<uintptr_t>(bytes_) % (size_ % 64 == 0 ? 64 : 8) == 0;
    const bool intact = std::string_view{bytes_, size_}.find_first_not_of(mark_) == SIZE_MAX;
    slabs::release(bytes_, size_);
    return aligned && intact;
  }

 private:
  size_t size_;
  char mark_;
  char* bytes_;
};

/// Allocates and releases at random, ends by releasing `blocks` too, and counts damaged ones.
size_t churn(uint64_t seed, std::vector<MarkedBlock> blocks) {
  Random random{seed};
  size_t damaged = 0;
  for (int step = 0; step < 50000 || !blocks.empty(); ++step) {
    if (step < 50000 && (blocks.empty() || random.below(5) < 3)) {
      blocks.emplace_back(random);
      continue;
    }
    std::swap(blocks[random.below(blocks.size())], blocks.back());
    damaged += !blocks.back().release();
    blocks.pop_back();
  }
  return damaged;
}

TEST_CASE("blocks never overlap, and their bytes count only while they live") {
  churn(1, {});  // The lists of free slabs reach their size.
  const size_t before = memory::used();
  void* block = slabs::allocate(88);
  const size_t during = memory::used();
  slabs::release(block, 88);
  const size_t damaged = churn(1, {});
  const size_t after = memory::used();

  CHECK(during == before + 88);
  CHECK(damaged == 0);
  CHECK(after == before);
}

TEST_CASE("one thread frees blocks while another allocates beside them") {
  Random random{2};
  std::vector<MarkedBlock> handed_over;
  while (handed_over.size() < 20000) handed_over.emplace_back(random);
  size_t damaged_there = 0;
  std::thread other{[&] { damaged_there = churn(3, std::move(handed_over)); }};
  CHECK(churn(4, {}) == 0);
  other.join();
  CHECK(damaged_there == 0);
}

}  // namespace
}  // namespace picket::node
