#include "common/topology/slot_map.hpp"

#include <algorithm>

namespace picket::topology {

SlotMap::SlotMap(const Topology& topology) : slots_(kSlotCount) {
  uint16_t owner = 0;
  for (const Shard& shard : topology.shards) {
    for (const SlotRange range : shard.slots)
      std::fill(slots_.begin() + range.first, slots_.begin() + range.last + 1, owner);
    for (const uint32_t database : shard.databases) databases_[database] = owner;
    ++owner;
  }
}

}  // namespace picket::topology
