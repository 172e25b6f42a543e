#include <algorithm>

#include "common/base/text.hpp"
#include "sentinel/planner/moves.hpp"
#include "sentinel/planner/planner.hpp"
#include "sentinel/planner/promotion.hpp"

namespace picket::sentinel {

using namespace topology;

namespace {

constexpr size_t kMaxIdBytes = 64;
constexpr size_t kMaxHostBytes = 255;

/// An Error is a refusal.
using Handled = Result<Outcome>;

bool is_named(std::string_view name, std::string_view id, const Addresses& addresses) {
  return name == id || name == addresses.peer.text() || name == addresses.client.text();
}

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

Handled handle(Topology& draft, const RegisterNode& request, const View& view) {
  const NodeRecord node{request.node.member, request.node.shard, request.node.addresses,
                        request.node.priority};
  TRY(check_identity(node.member.id, node.addresses));
  TRY(check_shard_name(node.shard));
  if (!request.cluster_id.empty() && request.cluster_id != draft.cluster_id)
    return fail("this node belongs to cluster {}, not {}", request.cluster_id, draft.cluster_id);

  if (NodeRecord* known = draft.node(node.member.id)) {
    TRY(check_known_node(*known, node));
    const bool leaving = known->leaving && known->member == node.member;
    *known = node;
    known->leaving = leaving;
    return Outcome::Done;
  }
  TRY(check_new_node(draft, request, view));
  for (NodeRecord& other : draft.nodes)
    other.lost |= other.shard == node.shard && other.addresses.peer == node.addresses.peer;
  draft.nodes.push_back(node);
  if (!draft.shard(node.shard)) draft.shards.push_back({.name = node.shard, .revision = 1});
  Shard& shard = *draft.shard(node.shard);
  if (request.has_data && !shard.primary && !shard.slots.empty()) promote(shard, node, view);
  return Outcome::Done;
}

Handled handle(Topology& draft, const RegisterProxy& request, const View& view) {
  const ProxyRecord& proxy = request.proxy;
  TRY(check_identity(proxy.id, proxy.addresses));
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

/// The comparison of a primary's compare-and-swap.
Outcome compare(const Shard* shard, uint64_t revision, const Member& primary) {
  if (!shard || shard->revision < revision) return Outcome::Unanswered;
  return shard->revision == revision && shard->primary == primary ? Outcome::Done : Outcome::Stale;
}

Handled handle(Topology& draft, const SetInSync& request, const View& /*view*/) {
  Shard* shard = draft.shard(request.shard);
  const Outcome outcome = compare(shard, request.revision, request.primary);
  if (outcome != Outcome::Done) return outcome;

  ++shard->revision;
  // All or nothing: without its additions, the set could leave the primary alone unawares.
  std::vector<Member> members{request.primary};
  for (const Member& member : request.in_sync) {
    const bool may_join = draft.is_current(member) && draft.node(member.id)->shard == shard->name;
    if (!may_join && !shard->is_in_sync(member)) return Outcome::Done;
    // A node's new incarnation takes the place of its old one.
    const auto same_node = std::ranges::find(members, member.id, &Member::id);
    if (same_node == members.end()) {
      members.push_back(member);
    } else if (same_node != members.begin()) {
      *same_node = std::max(*same_node, member);
    }
  }
  shard->in_sync = std::move(members);
  if (shard->deposed && !shard->is_in_sync(*shard->deposed)) shard->deposed.reset();
  if (shard->successor && !shard->is_in_sync(*shard->successor)) shard->successor.reset();
  return Outcome::Done;
}

Handled handle(Topology& draft, const HandOver& request, const View& view) {
  Shard* shard = draft.shard(request.shard);
  const Outcome outcome = compare(shard, request.revision, request.primary);
  if (outcome != Outcome::Done) return outcome;

  if (shard->is_in_sync(request.successor) && draft.is_current(request.successor) &&
      request.successor != request.primary) {
    promote(*shard, *draft.node(request.successor.id), view);
    shard->deposed.reset();
    shard->handed_over = true;
  } else {
    // The new revision is what lets the primary serve again.
    shard->successor.reset();
    ++shard->revision;
  }
  return Outcome::Done;
}

Handled handle(Topology& draft, const Leave& request, const View& /*view*/) {
  if (!draft.is_current(request.member)) return Outcome::Stale;
  draft.node(request.member.id)->leaving = true;
  return Outcome::Done;
}

Result<const NodeRecord*> find_target(const Topology& draft, const Failover& request,
                                      const View& view) {
  for (const NodeRecord& node : draft.nodes) {
    if (node.shard != request.shard || node.lost) continue;
    if (!is_named(request.target, node.member.id, node.addresses)) continue;
    if (!view.report(node.member)) return fail("node {} is not up", request.target);
    return &node;
  }
  return fail("shard {} has no node {}", request.shard, quote(request.target));
}

Handled replace_failed_primary(Topology& draft, Shard& shard, const Failover& request,
                               const View& view) {
  const NodeRecord* wanted =
      request.target.empty() ? nullptr : TRY(find_target(draft, request, view));
  auto safe = choose_primary(draft, shard, view);
  if (wanted && shard.is_in_sync(wanted->member)) {
    promote(shard, *wanted, view);
  } else if (safe) {
    promote(shard, **safe, view);
  } else if (!request.accept_data_loss) {
    return safe.take_error();
  } else {
    if (!wanted) wanted = choose_despite_loss(draft, shard, view);
    if (!wanted) return fail("no node of shard {} is up", shard.name);
    promote(shard, *wanted, view);
    shard.in_sync = {wanted->member};
    shard.deposed.reset();
  }
  return Outcome::Done;
}

Handled handle(Topology& draft, const Failover& request, const View& view) {
  Shard* shard = draft.shard(request.shard);
  if (!shard) return fail("there is no shard {}", quote(request.shard));
  if (shard->epoch < request.epoch) return Outcome::Unanswered;
  if (shard->epoch > request.epoch) return Outcome::Stale;
  if (needs_primary(draft, *shard, view))
    return replace_failed_primary(draft, *shard, request, view);

  if (request.target.empty() && shard->successor) return Outcome::Done;
  const NodeRecord* heir = request.target.empty() ? choose_heir(draft, *shard, view)
                                                  : TRY(find_target(draft, request, view));
  if (!heir)
    return fail("shard {} has no replica that is in sync and may be promoted", shard->name);
  const std::string name = heir->addresses.peer.text();
  if (heir->member == shard->primary) return fail("node {} is the primary already", name);
  if (!shard->is_in_sync(heir->member) || draft.should_drop(*shard, heir->member))
    return fail("node {} is not in sync", name);
  if (heir->priority == 0) return fail("node {} has replica-priority 0", name);
  if (shard->successor == heir->member) return Outcome::Done;
  if (shard->successor) return fail("shard {} is being handed to another node", shard->name);
  shard->successor = heir->member;
  ++shard->revision;
  return Outcome::Done;
}

Handled forget_node(Topology& draft, const NodeRecord& node, const View& view) {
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

Handled handle(Topology& draft, const Forget& request, const View& view) {
  const std::string& name = request.name;
  for (const NodeRecord& node : draft.nodes) {
    if (!node.lost && is_named(name, node.member.id, node.addresses))
      return forget_node(draft, node, view);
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

Handled handle(Topology& /*draft*/, const Inspect& /*request*/, const View& /*view*/) {
  return Outcome::Done;
}

Handled handle(Topology& draft, const StartMoves& request, const View& /*view*/) {
  return start_moves(draft, request);
}

Handled handle(Topology& draft, const CancelMoves& request, const View& /*view*/) {
  return cancel_moves(draft, request);
}

Handled handle(Topology& draft, const HandOff& request, const View& /*view*/) {
  return hand_off(draft, request);
}

Handled handle(Topology& draft, const EndAttempt& request, const View& /*view*/) {
  return end_attempt(draft, request);
}

}  // namespace

Reply apply(Topology& draft, const Request& request, const View& view) {
  const Handled handled =
      std::visit([&](const auto& kind) { return handle(draft, kind, view); }, request);
  return handled ? Reply{*handled} : Reply{Outcome::Refused, handled.message()};
}

}  // namespace picket::sentinel
