#include "node/txn/layout.hpp"

#include <algorithm>

namespace picket::node::txn {
namespace {

/// The one slot that has all of it, if there is one.
std::optional<Slot> only_slot_of(const Claim& claim) {
  if (claim.db != 0) return Slot{0};
  if (claim.kind == Claim::Kind::Pattern) return slot_of_pattern(claim.key);
  if (claim.kind == Claim::Kind::Database) return std::nullopt;
  return slot_of(claim.key);
}

bool is_of_this_node(const Claim& claim) {
  return claim.kind == Claim::Kind::Node || claim.kind == Claim::Kind::Census;
}

}  // namespace

Layout::Layout(const topology::Topology& topology, std::string_view own_shard)
    : slots_version_(topology.slots_version),
      database_count_(topology.database_count()),
      owners_(topology) {
  for (const topology::Shard& shard : topology.shards) {
    if (!shard.slots.empty()) slot_owners_.push_back(names_.size());
    if (shard.name == own_shard) {
      self_ = names_.size();
      own_holdings_ = holdings_of(shard);
    }
    names_.push_back(shard.name);
  }
}

bool Layout::describes(const topology::Topology& topology) const {
  return slots_version_ == topology.slots_version && database_count_ == topology.database_count() &&
         std::ranges::equal(names_, topology.shards, {}, {}, &topology::Shard::name);
}

bool Layout::has(std::string_view shard) const { return std::ranges::count(names_, shard) > 0; }

void Layout::for_each_owner(const Claim& claim, FunctionRef<void(ShardIndex)> visit) const {
  if (is_of_this_node(claim)) return visit(self_);
  if (claim.db >= database_count_) return;
  if (const auto slot = only_slot_of(claim)) return visit(owner(claim.db, *slot));
  std::ranges::for_each(slot_owners_, visit);
}

bool overlaps(const Claim& claim, const topology::Holdings& holdings) {
  if (holdings.empty() || is_of_this_node(claim)) return false;
  const auto slot = only_slot_of(claim);
  return slot ? contains(holdings, claim.db, *slot) : !holdings.slots.empty();
}

}  // namespace picket::node::txn
