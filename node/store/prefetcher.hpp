#pragma once

#include <array>
#include <cstdint>

#include "node/store/table.hpp"

namespace picket::node {

/// Fetches what many look-ups will read into the cache, so that their memory stalls overlap instead
/// of adding up. It lives on the stack, and no table may change between add() and fetch().
class Prefetcher {
 public:
  void add(const RawTable& table, uint64_t hash) {
    if (table.empty()) return;
    probes_[count_++] = {&table.bucket_at(RawTable::position_of(hash)), RawTable::tag_of(hash)};
    if (count_ == kCapacity) fetch();
  }
  void fetch();

 private:
  static constexpr size_t kCapacity = 64;

  struct Probe {
    const RawTable::Bucket* bucket;
    uint8_t tag;
  };

  std::array<Probe, kCapacity> probes_;
  size_t count_ = 0;
};

}  // namespace picket::node
