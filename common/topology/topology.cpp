#include "common/topology/topology.hpp"

#include <algorithm>
#include <unordered_set>

#include "common/base/text.hpp"
#include "common/catalog/slot.hpp"
#include "common/topology/holdings.hpp"

namespace picket::topology {
namespace {

constexpr size_t kMaxNameBytes = 64;

template <class Records, class Key>
auto* find_record(Records& records, std::string_view wanted, Key key) {
  const auto found = std::ranges::find(records, wanted, key);
  return found == records.end() ? nullptr : &*found;
}

std::string_view id_of_node(const NodeRecord& node) { return node.member.id; }

Status validate_members(const Topology& topology) {
  std::unordered_set<std::string_view> shard_names(topology.shards.size());
  std::unordered_set<std::string_view> node_ids(topology.nodes.size());
  for (const Shard& shard : topology.shards) shard_names.insert(shard.name);
  for (const NodeRecord& node : topology.nodes) {
    if (!shard_names.contains(node.shard)) return fail("node {} has no shard", node.member.id);
    node_ids.insert(node.member.id);
  }
  for (const Shard& shard : topology.shards) {
    if (shard.primary && !shard.is_in_sync(*shard.primary))
      return fail("the primary of {} is not in its in-sync set", shard.name);
    for (const Member& member : shard.in_sync) {
      if (!node_ids.contains(member.id)) return fail("shard {} names an unknown node", shard.name);
    }
  }
  return {};
}

Status validate_owners(const Topology& topology) {
  std::vector<SlotRange> ranges;
  std::vector<uint32_t> databases;
  for (const Shard& shard : topology.shards) {
    ranges.insert(ranges.end(), shard.slots.begin(), shard.slots.end());
    databases.insert(databases.end(), shard.databases.begin(), shard.databases.end());
  }
  std::ranges::sort(ranges);
  size_t next = 0;
  for (const SlotRange range : ranges) {
    if (range.first != next || range.last < range.first)
      return fail("slot {} does not have exactly one owner", std::min<size_t>(next, range.first));
    next = range.last + 1;
  }
  if (next != kSlotCount) return fail("the shards hold {} slots", next);
  const bool may_have_more = topology.feature_level >= FeatureLevel::MoreDatabases;
  const size_t count = std::clamp<size_t>(databases.size() + 1, kUsualDatabaseCount,
                                          may_have_more ? kDatabaseCount : kUsualDatabaseCount);
  for (uint32_t database = 1; database < count; ++database) {
    if (std::ranges::count(databases, database) != 1)
      return fail("database {} does not have exactly one owner", database);
  }
  if (databases.size() != count - 1) return fail("a shard holds an unknown database");
  return {};
}

Status validate_moves(const Topology& topology) {
  for (const Shard& shard : topology.shards) TRY(validate(shard.moved));
  for (const Move& move : topology.moves) {
    const Shard* source = topology.shard(move.source);
    if (!source || !topology.shard(move.target)) return fail("a move names an unknown shard");
    TRY(validate(move.remaining));
    if (move.attempt) TRY(validate(move.attempt->batch));
    if (!(move.remaining - holdings_of(*source)).empty())
      return fail("shard {} is to give away what it does not own", move.source);
  }
  return {};
}

}  // namespace

bool Shard::is_in_sync(const Member& member) const {
  return std::ranges::find(in_sync, member) != in_sync.end();
}

bool Shard::names(std::string_view node_id) const {
  return find_record(in_sync, node_id, &Member::id) != nullptr;
}

size_t Shard::slot_count() const {
  size_t count = 0;
  for (const SlotRange range : slots) count += range.last - range.first + 1;
  return count;
}

const Shard* Topology::shard(std::string_view name) const {
  return find_record(shards, name, &Shard::name);
}

Shard* Topology::shard(std::string_view name) { return find_record(shards, name, &Shard::name); }

const NodeRecord* Topology::node(std::string_view id) const {
  return find_record(nodes, id, id_of_node);
}

NodeRecord* Topology::node(std::string_view id) { return find_record(nodes, id, id_of_node); }

const NodeRecord* Topology::spare(std::string_view id) const {
  return find_record(spares, id, id_of_node);
}

const Voter* Topology::voter(std::string_view id) const {
  return find_record(voters, id, &Voter::id);
}

const ProxyRecord* Topology::proxy(std::string_view id) const {
  return find_record(proxies, id, &ProxyRecord::id);
}

const NodeRecord* Topology::primary_of(const Shard& shard) const {
  return shard.primary ? node(shard.primary->id) : nullptr;
}

int Topology::database_count() const {
  size_t count = 1;
  for (const Shard& owner : shards) count += owner.databases.size();
  return static_cast<int>(count);
}

std::vector<const NodeRecord*> Topology::replicas_of(const Shard& shard) const {
  const NodeRecord* primary = primary_of(shard);
  std::vector<const NodeRecord*> replicas;
  for (const NodeRecord& record : nodes) {
    if (record.shard == shard.name && !record.lost && &record != primary)
      replicas.push_back(&record);
  }
  return replicas;
}

bool Topology::is_current(const Member& member) const {
  const NodeRecord* record = node(member.id);
  return record && record->member == member && !record->lost;
}

bool Topology::has_admitted(const Member& member) const {
  const NodeRecord* waiting = spare(member.id);
  return waiting != nullptr ? waiting->member == member : is_current(member);
}

bool Topology::is_in_preferred_zone(const NodeRecord& node) const {
  return !preferred_zone.empty() && node.zone == preferred_zone;
}

bool Topology::should_drop(const Shard& shard, const Member& member) const {
  if (member == shard.primary) return false;
  return member == shard.deposed || !is_current(member) || node(member.id)->leaving;
}

std::vector<Shard> spread_over(const std::vector<std::string>& names) {
  const size_t count = names.size();
  INVARIANT(count > 0 && count <= kMaxShards);
  // Rounding to the nearest slot gives the ranges that users know from Redis Cluster.
  const auto start = [&](size_t index) { return (index * kSlotCount + count / 2) / count; };
  std::vector<Shard> shards;
  for (size_t i = 0; i < count; ++i) {
    const SlotRange range{static_cast<uint16_t>(start(i)), static_cast<uint16_t>(start(i + 1) - 1)};
    shards.push_back({.name = names[i], .revision = 1, .slots = {range}});
  }
  for (uint32_t database = 1; database < kUsualDatabaseCount; ++database)
    shards[(database - 1) % count].databases.push_back(database);
  return shards;
}

Status check_shard_name(std::string_view name) {
  const auto separates = [](unsigned char c) { return c <= ' ' || c == ',' || c == 0x7f; };
  if (name.empty() || name.size() > kMaxNameBytes || std::ranges::any_of(name, separates)) {
    return fail("the shard name {} must be 1 to {} bytes without blanks or commas",
                quote(name.substr(0, 2 * kMaxNameBytes)), kMaxNameBytes);
  }
  if (name == kProxyName) return fail("the shard name \"{}\" is reserved for the proxy", name);
  return {};
}

Status validate(const Topology& topology) {
  if (topology.cluster_id.empty()) return fail("the topology has no cluster id");
  if (topology.voters.empty()) return fail("the topology has no voters");
  if (topology.shards.size() > kMaxShards) return fail("the topology has too many shards");
  TRY(validate_members(topology));
  TRY(validate_owners(topology));
  TRY(validate(topology.configuration));
  return validate_moves(topology);
}

}  // namespace picket::topology
