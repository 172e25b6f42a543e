#pragma once

#include <cstdint>
#include <string_view>

namespace picket {

using Slot = uint16_t;
inline constexpr Slot kSlotCount = 16384;
/// The most that there can be. Keyspace and Topology each say how many there are.
inline constexpr int kDatabaseCount = 256;
/// The default, and the fewest that a cluster has.
inline constexpr int kUsualDatabaseCount = 16;

/// Redis Cluster's slot: CRC16 of the key, or of its first non-empty {hash tag}, mod 16384.
Slot slot_of(std::string_view key);
/// The lowest number whose text has that slot. Mirrors store keys that are made of it.
uint32_t tag_in_slot(Slot slot);

}  // namespace picket
