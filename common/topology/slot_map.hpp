#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "common/catalog/slot.hpp"
#include "common/topology/topology.hpp"

namespace picket::topology {

/// Finds the owner of a slot or a database with one load. An owner is an index into the `shards`
/// of the valid Topology that the map was made from, in which everything has exactly one.
class SlotMap {
 public:
  explicit SlotMap(const Topology& topology);

  [[nodiscard]] size_t owner_of_slot(Slot slot) const { return slots_[slot]; }
  /// For the databases from 1 up that the topology has.
  [[nodiscard]] size_t owner_of_database(int database) const { return databases_[database]; }
  [[nodiscard]] size_t owner(int database, Slot slot) const {
    return database == 0 ? owner_of_slot(slot) : owner_of_database(database);
  }

 private:
  std::vector<uint16_t> slots_;
  std::array<uint16_t, kDatabaseCount> databases_{};
};

}  // namespace picket::topology
