#include "sentinel/planner/membership.hpp"

#include <algorithm>

#include "common/base/text.hpp"
#include "sentinel/planner/features.hpp"
#include "sentinel/planner/placement.hpp"
#include "sentinel/planner/promotion.hpp"

namespace picket::sentinel {

using namespace topology;

namespace {

constexpr size_t kMaxIdBytes = 64;
constexpr size_t kMaxHostBytes = 255;
/// A proxy has no state, and registers again if it is alive after all.
constexpr Duration kForgetProxyAfter = 60s;

Status check_identity(std::string_view id, const Addresses& addresses) {
  if (id.empty() || id.size() > kMaxIdBytes) return fail("an id has 1 to {} bytes", kMaxIdBytes);
  for (const Address& address : {addresses.peer, addresses.client}) {
    const bool has_blank =
        std::ranges::any_of(address.host, [](unsigned char c) { return c <= ' '; });
    if (address.host.empty() || address.host.size() > kMaxHostBytes || has_blank || !address.port)
      return fail("{} is not an address", quote(address.text().substr(0, kMaxHostBytes)));
  }
  return {};
}

Status check_version(std::string_view role, const Addresses& addresses, FeatureLevel supports,
                     const Topology& draft) {
  if (supports >= draft.feature_level) return {};
  const Remark refusal = refusal_of(role, addresses, supports, draft);
  return fail("{} {}", refusal.process, refusal.text);
}

Status check_known_node(const NodeRecord& known, const NodeRecord& node) {
  if (known.shard != node.shard) {
    return fail(
        "this data directory belongs to shard {}, not {}. To reuse it, run picket forget {}",
        known.shard, node.shard, node.member.id);
  }
  if (known.member.incarnation > node.member.incarnation)
    return fail("a later run of node {} has registered: is this a copy of it?", node.member.id);
  return {};
}

Status check_new_node(const Topology& draft, const RegisterNode& request, const View& view) {
  const NodeRecord& node = request.node;
  const Shard* shard = draft.shard(node.shard);
  if (!shard && draft.shards.size() == kMaxShards)
    return fail("the cluster has {} shards already", kMaxShards);
  const bool foreign_data = request.has_data && request.cluster_id != draft.cluster_id;
  if (foreign_data && !request.discard_data && (!shard || shard->primary || shard->slots.empty())) {
    return fail(
        "this node has keys of its own, which joining shard {} would overwrite. Empty its data "
        "directory, or start it with --accept-data-loss",
        node.shard);
  }
  size_t others = 0;
  for (const NodeRecord& other : draft.nodes) {
    const bool same_place = other.addresses.peer == node.addresses.peer;
    if (same_place && !other.lost && view.is_up(other.member))
      return fail("node {} still answers at {}", other.member.id, node.addresses.peer.text());
    if (other.shard == node.shard && !other.lost && !same_place) ++others;
  }
  if (others >= kMaxNodesPerShard)
    return fail("shard {} has {} nodes already; picket forget removes one", node.shard, others);
  return {};
}

Result<Outcome> forget_node(Topology& draft, const NodeRecord& node, const View& view) {
  const std::string name = node.addresses.peer.text();
  if (view.is_up(node.member)) return fail("node {} is up; stop it first", name);
  const Shard shard = *draft.shard(node.shard);
  const Member member = node.member;
  const bool owns_data = !shard.slots.empty() || !shard.databases.empty();
  const bool is_last = std::ranges::count(draft.nodes, shard.name, &NodeRecord::shard) == 1;
  if (shard.names(member.id) && owns_data) {
    return fail("node {} is in the in-sync set of {}, so it may hold the only copy of some writes",
                name, shard.name);
  }
  if (shard.names(member.id) && !is_last) {
    // A shard without data starts afresh, rather than wait for this node.
    Shard& rest = *draft.shard(shard.name);
    rest = {.name = shard.name, .revision = shard.revision + 1, .epoch = shard.epoch};
  }
  std::erase_if(draft.nodes, [&](const NodeRecord& other) { return other.member == member; });
  if (is_last && !owns_data) std::erase(draft.shards, shard);
  return Outcome::Done;
}

/// A sentinel may join if this one's settings list it, or if its own list every voter.
bool is_invited(const Roster::Peer& peer, const Topology& draft, const View& view) {
  const auto lists = [](const std::vector<Address>& peers, const Addresses& addresses) {
    return std::ranges::find(peers, addresses.peer) != peers.end();
  };
  return lists(view.configured_peers, peer.addresses) ||
         std::ranges::all_of(
             draft.voters, [&](const Voter& voter) { return lists(peer.peers, voter.addresses); });
}

}  // namespace

bool is_named(std::string_view name, std::string_view id, const Addresses& addresses) {
  return name == id || name == addresses.peer.text() || name == addresses.client.text();
}

Result<Outcome> register_node(Topology& draft, const RegisterNode& request, const View& view) {
  NodeRecord node{request.node.member, request.node.shard, request.node.addresses,
                  request.node.priority};
  if (draft.feature_level >= FeatureLevel::Administration)
    node.zone = request.node.zone.substr(0, kMaxZoneBytes);
  TRY(check_identity(node.member.id, node.addresses));
  if (!node.shard.empty()) TRY(check_shard_name(node.shard));
  if (!request.cluster_id.empty() && request.cluster_id != draft.cluster_id)
    return fail("this node belongs to cluster {}, not {}", request.cluster_id, draft.cluster_id);
  TRY(check_version("node", node.addresses, request.supports, draft));

  if (NodeRecord* known = draft.node(node.member.id)) {
    // A spare may not have heard yet that it was given a shard.
    if (node.shard.empty()) node.shard = known->shard;
    TRY(check_known_node(*known, node));
    const bool leaving = known->leaving && known->member == node.member;
    *known = node;
    known->leaving = leaving;
    return Outcome::Done;
  }
  if (node.shard.empty()) return register_spare(draft, request, view);
  TRY(check_new_node(draft, request, view));
  std::erase_if(draft.spares, [&](const NodeRecord& it) { return it.member.id == node.member.id; });
  for (NodeRecord& other : draft.nodes)
    other.lost |= other.shard == node.shard && other.addresses.peer == node.addresses.peer;
  draft.nodes.push_back(node);
  if (!draft.shard(node.shard)) draft.shards.push_back({.name = node.shard, .revision = 1});
  Shard& shard = *draft.shard(node.shard);
  if (request.has_data && !shard.primary && !shard.slots.empty()) promote(shard, node, view);
  return Outcome::Done;
}

Result<Outcome> register_proxy(Topology& draft, const RegisterProxy& request, const View& view) {
  const ProxyRecord& proxy = request.proxy;
  TRY(check_identity(proxy.id, proxy.addresses));
  TRY(check_version("proxy", proxy.addresses, request.supports, draft));
  auto place = std::ranges::find(draft.proxies, proxy.id, &ProxyRecord::id);
  if (place == draft.proxies.end()) {
    place = std::ranges::find_if(draft.proxies, [&](const ProxyRecord& other) {
      return other.addresses.peer == proxy.addresses.peer;
    });
  }
  if (place == draft.proxies.end()) {
    if (draft.proxies.size() == kMaxProxies)
      return fail("the cluster has {} proxies already", kMaxProxies);
    draft.proxies.push_back(proxy);
  } else if (place->id != proxy.id && view.is_up({place->id, 0})) {
    return fail("another proxy still answers at {}", proxy.addresses.peer.text());
  } else {
    *place = proxy;
  }
  return Outcome::Done;
}

Outcome leave(Topology& draft, const Leave& request) {
  if (!draft.is_current(request.member)) return Outcome::Stale;
  draft.node(request.member.id)->leaving = true;
  return Outcome::Done;
}

Result<Outcome> forget(Topology& draft, const Forget& request, const View& view) {
  const std::string& name = request.name;
  for (const NodeRecord& node : draft.nodes) {
    if (!node.lost && is_named(name, node.member.id, node.addresses))
      return forget_node(draft, node, view);
  }
  for (auto spare = draft.spares.begin(); spare != draft.spares.end(); ++spare) {
    if (!is_named(name, spare->member.id, spare->addresses)) continue;
    if (view.is_up(spare->member)) return fail("node {} is up; stop it first", name);
    draft.spares.erase(spare);
    return Outcome::Done;
  }
  for (auto proxy = draft.proxies.begin(); proxy != draft.proxies.end(); ++proxy) {
    if (!is_named(name, proxy->id, proxy->addresses)) continue;
    if (view.is_up({proxy->id, 0})) return fail("proxy {} is up; stop it first", name);
    draft.proxies.erase(proxy);
    return Outcome::Done;
  }
  for (auto voter = draft.voters.begin(); voter != draft.voters.end(); ++voter) {
    if (!is_named(name, voter->id, voter->addresses)) continue;
    if (voter->id == view.self || view.roster.is_up(voter->id))
      return fail("sentinel {} is up; stop it first", name);
    draft.voters.erase(voter);
    return Outcome::Done;
  }
  return fail("no node, proxy or sentinel is known as {}", quote(name));
}

void clear_away(Topology& draft, const View& view) {
  std::erase_if(draft.nodes, [&](const NodeRecord& node) {
    return node.lost && !draft.shard(node.shard)->names(node.member.id);
  });
  std::erase_if(draft.proxies, [&](const ProxyRecord& proxy) {
    const Detector::Target* target = view.target({proxy.id, 0});
    return target && target->agreed_down && view.now - target->last_answer > kForgetProxyAfter;
  });
  if (draft.proxies.empty() || !view.is_agreed_down({draft.proxies.front().id, 0})) return;
  const auto live = std::ranges::find_if(draft.proxies, [&](const ProxyRecord& proxy) {
    return view.report({proxy.id, 0});
  });
  if (live != draft.proxies.end()) std::iter_swap(draft.proxies.begin(), live);
}

void plan_voters(Topology& draft, const Topology& committed, const View& view) {
  if (draft.voters.size() != committed.voters.size()) return;
  for (Voter& voter : draft.voters) {
    if (voter.id == view.self && !view.own_addresses.peer.host.empty())
      voter.addresses = view.own_addresses;
    if (view.roster.is_up(voter.id)) voter.addresses = view.roster.find(voter.id)->addresses;
  }
  for (const auto& [id, peer] : view.roster.peers()) {
    if (!peer.up || draft.voter(id) || !is_invited(peer, draft, view)) continue;
    if (peer.offer.supports < draft.feature_level) continue;
    const Address& address = peer.addresses.peer;
    const auto replaced = std::ranges::find_if(
        draft.voters, [&](const Voter& voter) { return voter.addresses.peer == address; });
    if (replaced != draft.voters.end()) {
      if (replaced->id == view.self) continue;
      // The old disk goes first: with both listed, the quorum would grow while a voter is dead.
      draft.voters.erase(replaced);
      return;
    }
    if (draft.voters.size() < kMaxVoters) draft.voters.push_back({id, peer.addresses});
    return;
  }
}

}  // namespace picket::sentinel
