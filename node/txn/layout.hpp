#pragma once

#include "common/topology/holdings.hpp"
#include "common/topology/slot_map.hpp"
#include "node/engine/claims.hpp"

namespace picket::node::txn {

/// An index into one Layout.
using ShardIndex = size_t;

/// Which shard owns what, as of one version of the slot map. It never changes.
class Layout {
 public:
  Layout(const topology::Topology& topology, std::string_view own_shard);

  [[nodiscard]] bool describes(const topology::Topology& topology) const;
  [[nodiscard]] uint64_t slots_version() const { return slots_version_; }
  [[nodiscard]] size_t size() const { return names_.size(); }
  [[nodiscard]] ShardIndex self() const { return self_; }
  [[nodiscard]] const std::string& name(ShardIndex shard) const { return names_[shard]; }
  [[nodiscard]] bool has(std::string_view shard) const;
  [[nodiscard]] const topology::Holdings& own_holdings() const { return own_holdings_; }

  [[nodiscard]] ShardIndex owner(int db, Slot slot) const { return owners_.owner(db, slot); }
  [[nodiscard]] ShardIndex owner(int db, std::string_view key) const {
    return owner(db, db == 0 ? slot_of(key) : Slot{0});
  }
  /// Visits each shard that has some of what is claimed.
  void for_each_owner(const Claim& claim, FunctionRef<void(ShardIndex)> visit) const;

 private:
  uint64_t slots_version_;
  int database_count_;
  topology::SlotMap owners_;
  std::vector<std::string> names_;
  std::vector<ShardIndex> slot_owners_;
  ShardIndex self_ = 0;
  topology::Holdings own_holdings_;
};

bool overlaps(const Claim& claim, const topology::Holdings& holdings);

}  // namespace picket::node::txn
