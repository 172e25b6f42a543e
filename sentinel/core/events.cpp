#include "sentinel/core/events.hpp"

#include <algorithm>
#include <set>

#include "common/base/function_ref.hpp"

namespace picket::sentinel {

using namespace topology;

namespace {

/// A name that clients ask for, and where it points: a shard's primary, or the first proxy.
struct Master {
  std::string_view name;
  const Addresses* addresses;
};

std::vector<Master> masters_of(const Topology& topology, FunctionRef<bool(const Shard&)> wanted) {
  std::vector<Master> masters;
  for (const Shard& shard : topology.shards) {
    if (shard.primary && wanted(shard))
      masters.push_back({shard.name, &topology.primary_of(shard)->addresses});
  }
  if (!topology.proxies.empty()) masters.push_back({kProxyName, &topology.proxies[0].addresses});
  return masters;
}

std::string host_and_port(Audience audience, const Addresses& addresses) {
  const Address& address = address_for(audience, addresses);
  return fmt::format("{} {}", address.host, address.port);
}

std::string spell(Audience audience, const Master& master) {
  return fmt::format("{} {}", master.name, host_and_port(audience, *master.addresses));
}

void emit(std::vector<Event>& events, std::string_view channel,
          FunctionRef<std::string(Audience)> text) {
  events.push_back({std::string(channel), text(Audience::Internal), text(Audience::Public)});
}

void emit_for_replica(std::vector<Event>& events, std::string_view channel,
                      const Topology& topology, const NodeRecord& node) {
  const NodeRecord* primary = topology.primary_of(*topology.shard(node.shard));
  if (!primary) return;
  emit(events, channel, [&](Audience audience) {
    return fmt::format("slave {} {} @ {}", address_for(audience, node.addresses).text(),
                       host_and_port(audience, node.addresses),
                       spell(audience, {node.shard, &primary->addresses}));
  });
}

/// Redis keeps a list of sentinels for each master, and so tells of a sentinel once for each.
void emit_for_sentinel(std::vector<Event>& events, std::string_view channel,
                       const Topology& topology, const Voter& voter) {
  for (const Master& master : masters_of(topology, [](const Shard&) { return true; })) {
    emit(events, channel, [&](Audience audience) {
      return fmt::format("sentinel {} {} @ {}", voter.id, host_and_port(audience, voter.addresses),
                         spell(audience, master));
    });
  }
}

void describe_replicas(const Topology& before, const Topology& after, const Shard& shard,
                       std::vector<Event>& events) {
  const Shard* old = before.shard(shard.name);
  const bool switched = !old || old->epoch != shard.epoch;
  for (const NodeRecord* node : after.replicas_of(shard)) {
    const NodeRecord* known = before.node(node->member.id);
    if (switched || !known || known->addresses != node->addresses)
      emit_for_replica(events, "+slave", after, *node);
    const bool follows = shard.is_in_sync(node->member) && node->member != shard.deposed;
    if (follows && (switched || !old->is_in_sync(node->member)))
      emit_for_replica(events, "+slave-reconf-done", after, *node);
  }
}

}  // namespace

void describe_commit(const Topology& before, const Topology& after, const Patch& patch,
                     std::vector<Event>& events) {
  std::set<std::string_view> touched;
  for (const Shard& shard : patch.news.shards) touched.insert(shard.name);
  for (const NodeRecord& node : patch.news.nodes) touched.insert(node.shard);
  const auto is_touched = [&](const Shard& shard) { return touched.contains(shard.name); };

  const std::vector<Master> old_masters = masters_of(before, is_touched);
  for (const Master& master : masters_of(after, is_touched)) {
    const auto old = std::ranges::find(old_masters, master.name, &Master::name);
    if (old == old_masters.end()) {
      emit(events, "+monitor",
           [&](Audience audience) { return "master " + spell(audience, master); });
    }
    // Clients may still hold the address of a proxy that has been forgotten, and only this moves
    // them. The new address then stands in for the old.
    const bool is_new = old == old_masters.end();
    if (is_new ? master.name == kProxyName : *old->addresses != *master.addresses) {
      emit(events, "+switch-master", [&](Audience audience) {
        return spell(audience, is_new ? master : *old) + " " +
               host_and_port(audience, *master.addresses);
      });
    }
  }
  for (const Shard& shard : after.shards) {
    if (is_touched(shard)) describe_replicas(before, after, shard, events);
  }
  for (const Voter& voter : after.voters) {
    if (!before.voter(voter.id)) emit_for_sentinel(events, "+sentinel", after, voter);
  }
}

void describe_verdict(const Topology& topology, const Detector::Change& change, size_t quorum,
                      std::vector<Event>& events) {
  const std::string channel =
      fmt::format("{}{}down", change.down ? '+' : '-', change.agreed ? 'o' : 's');
  const auto emit_for_master = [&](const Master& master) {
    const bool counted = change.agreed && change.down;
    const std::string count = counted ? fmt::format(" #quorum {0}/{0}", quorum) : "";
    emit(events, channel,
         [&](Audience audience) { return "master " + spell(audience, master) + count; });
  };
  if (const NodeRecord* node = topology.node(change.id)) {
    if (node == topology.primary_of(*topology.shard(node->shard))) {
      emit_for_master({node->shard, &node->addresses});
    } else if (!change.agreed || !change.down) {
      emit_for_replica(events, channel, topology, *node);
    }
  } else if (const Voter* voter = topology.voter(change.id)) {
    emit_for_sentinel(events, channel, topology, *voter);
  } else if (!topology.proxies.empty() && topology.proxies[0].id == change.id) {
    emit_for_master({kProxyName, &topology.proxies[0].addresses});
  }
}

}  // namespace picket::sentinel
