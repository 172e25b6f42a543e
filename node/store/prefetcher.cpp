#include "node/store/prefetcher.hpp"

#include "node/store/prefetch.hpp"

namespace picket::node {

// A prefetch that misses the TLB holds the processor up like a load, and only those that are close
// together in the code overlap. So addresses are gathered first, without a branch that depends on
// the data, and then fetched in a loop that does nothing else.
void Prefetcher::fetch() {
  using Bucket = RawTable::Bucket;
  constexpr uint64_t kLastSlot = uint64_t{1} << 63;
  // A typical item of under 100 bytes lies on two or three lines.
  constexpr int kSecondLine = 64;
  constexpr int kThirdLine = 88;

  std::array<const char*, kCapacity> items;
  size_t found = 0;
  // Each round goes one bucket further along the overflow chains.
  while (true) {
    for (size_t i = 0; i < count_; ++i) prefetch(probes_[i].bucket);
    for (size_t i = 0; i < found; ++i) {
      prefetch(items[i]);
      prefetch(items[i] + kSecondLine);
      prefetch(items[i] + kThirdLine);
    }
    if (count_ == 0) return;

    found = 0;
    size_t unresolved = 0;
    for (size_t i = 0; i < count_; ++i) {
      const auto [bucket, tag] = probes_[i];
      const uint64_t matches = bucket->matching(tag);
      items[found] =
          static_cast<const char*>(bucket->item(Bucket::first_slot(matches | kLastSlot)));
      found += matches != 0;
      probes_[unresolved] = {bucket->overflow, tag};
      unresolved += (matches == 0) & (bucket->overflow != nullptr);
    }
    count_ = unresolved;
  }
}

}  // namespace picket::node
