#pragma once

#include "common/topology/holdings.hpp"
#include "node/store/database.hpp"

/// Topology's slots and databases, in the store's terms.
namespace picket::node::migration {

using topology::Holdings;

/// The one database that a batch is part of.
inline int database_of(const Holdings& batch) {
  return batch.databases.empty() ? 0 : static_cast<int>(batch.databases.front());
}

/// The slots of database `db` that are among `holdings`.
inline SlotMask slots_in(const Holdings& holdings, int db) {
  SlotMask mask;
  if (db != 0) return topology::contains(holdings, db, 0) ? ~mask : mask;
  for (const auto [first, last] : holdings.slots) {
    for (size_t slot = first; slot <= last; ++slot) mask.set(slot);
  }
  return mask;
}

/// The first slot from `slot` on that is in `mask` and has keys, or kSlotCount. `data` may be null.
inline size_t next_with_keys(const Dataset* data, const SlotMask& mask, size_t slot) {
  if (data == nullptr) return kSlotCount;
  while (slot < kSlotCount && (!mask[slot] || data->slot(slot).empty())) ++slot;
  return slot;
}

}  // namespace picket::node::migration
