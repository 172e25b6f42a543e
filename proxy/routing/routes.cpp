#include "proxy/routing/routes.hpp"

#include <algorithm>
#include <utility>

#include "common/resp/error_code.hpp"
#include "common/topology/holdings.hpp"
#include "common/topology/slot_map.hpp"

namespace picket::proxy {
namespace {

std::vector<Address> replicas_for_reads(const topology::Topology& topology,
                                        const topology::Shard& shard, std::string_view zone) {
  const auto is_near = [zone](const topology::NodeRecord* node) {
    return node != nullptr && !zone.empty() && node->zone == zone;
  };
  std::vector<Address> near;
  std::vector<Address> far;
  for (const topology::NodeRecord* replica : topology.replicas_of(shard)) {
    if (shard.is_in_sync(replica->member))
      (is_near(replica) ? near : far).push_back(replica->addresses.peer);
  }
  return !near.empty() || is_near(topology.primary_of(shard)) ? near : far;
}

}  // namespace

ShardId Routes::id_for(const std::string& name) {
  const auto known = std::ranges::find(shards_, name, &ShardRoute::name);
  if (known != shards_.end()) return static_cast<ShardId>(known - shards_.begin());
  INVARIANT(shards_.size() < kOwner);
  shards_.push_back({.name = name});
  return static_cast<ShardId>(shards_.size() - 1);
}

void Routes::update(const topology::Topology& topology, std::string_view zone) {
  for (ShardRoute& route : shards_) route = {.name = route.name};
  listed_.clear();
  nodes_.clear();
  proxies_ = topology.proxies;
  feature_level_ = topology.feature_level;
  database_count_ = topology.database_count();
  sharded_ = topology::is_sharded(topology);
  era_ = slots_version_ = topology.slots_version;
  for (const topology::Shard& shard : topology.shards) {
    const ShardId id = listed_.emplace_back(id_for(shard.name));
    ShardRoute& route = shards_[id];
    route.listed = true;
    route.epoch = shard.epoch;
    era_ += shard.epoch;
    if (const topology::NodeRecord* primary = topology.primary_of(shard)) {
      route.primary = primary->addresses.peer;
      nodes_.emplace_back(primary->addresses, id);
    }
    route.replicas = replicas_for_reads(topology, shard, zone);
    for (const topology::NodeRecord* replica : topology.replicas_of(shard)) {
      nodes_.emplace_back(replica->addresses, id);
      if (shard.is_in_sync(replica->member)) route.all_replicas.push_back(replica->addresses.peer);
    }
  }

  const topology::SlotMap map{topology};
  bool changed = false;
  const auto assign = [&](ShardId& owner, size_t index) {
    changed |= std::exchange(owner, listed_[index]) != listed_[index];
  };
  for (Slot slot = 0; slot < kSlotCount; ++slot) assign(slots_[slot], map.owner_of_slot(slot));
  for (int db = 1; db < database_count_; ++db) assign(databases_[db], map.owner_of_database(db));
  if (changed) ++generation_;
}

void Routes::follow(std::string_view redirection, Place place) {
  if (!resp::ErrorCode::of(redirection).redirects) return;
  // Redis writes an IPv6 address without brackets, so the text is not for Address::parse().
  const std::string_view target = redirection.substr(redirection.rfind(' ') + 1);
  const auto is_target = [target](const Address& address) {
    return target == fmt::format("{}:{}", address.host, address.port);
  };
  for (const auto& [addresses, id] : nodes_) {
    if (!is_target(addresses.peer) && !is_target(addresses.client)) continue;
    if (id == owner(place) || place.shard != kOwner) return;
    (place.database == 0 ? slots_[place.slot] : databases_[place.database]) = id;
    sharded_ = true;
    ++generation_;
    return;
  }
}

Slot Routes::end_of_run(Place place) const {
  if (place.database != 0) return kSlotCount - 1;
  Slot last = place.slot;
  while (last + 1 < kSlotCount && slots_[last + 1] == slots_[place.slot]) ++last;
  return last;
}

}  // namespace picket::proxy
