#include "sentinel/planner/succession.hpp"

#include <algorithm>
#include <set>

#include "common/base/log.hpp"
#include "common/base/text.hpp"
#include "sentinel/planner/membership.hpp"
#include "sentinel/planner/promotion.hpp"

namespace picket::sentinel {

using namespace topology;

namespace {

/// The comparison of a primary's compare-and-swap.
Outcome compare(const Shard* shard, uint64_t revision, const Member& primary) {
  if (!shard || shard->revision < revision) return Outcome::Unanswered;
  return shard->revision == revision && shard->primary == primary ? Outcome::Done : Outcome::Stale;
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

Result<Outcome> replace_failed_primary(Topology& draft, Shard& shard, const Failover& request,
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

/// The members that there is no reason to replace, if they are primaries.
std::set<Member> fit_members(const Topology& draft, const View& view) {
  std::set<Member> fit;
  for (const NodeRecord& node : draft.nodes) {
    if (!node.lost && node.priority > 0 && !view.is_agreed_down(node.member))
      fit.insert(node.member);
  }
  return fit;
}

}  // namespace

void Succession::plan(Topology& draft, const View& view) {
  // A closer look at a shard searches all nodes, so it is kept for the few that need one.
  const std::set<Member> fit = fit_members(draft, view);
  for (Shard& shard : draft.shards) {
    const bool handing_over = shard.successor || hand_overs_.contains(shard.name);
    if (shard.primary && fit.contains(*shard.primary) && !handing_over) continue;
    if (needs_primary(draft, shard, view)) {
      if (const auto chosen = choose_primary(draft, shard, view)) promote(shard, **chosen, view);
    }
    plan_hand_over(draft, shard, view);
  }
}

void Succession::plan_hand_over(const Topology& draft, Shard& shard, const View& view) {
  if (!shard.successor) {
    hand_overs_.erase(shard.name);
    if (needs_primary(draft, shard, view) || draft.primary_of(shard)->priority > 0) return;
    const NodeRecord* heir = choose_heir(draft, shard, view);
    if (!heir || draft.should_drop(shard, heir->member)) return;
    shard.successor = heir->member;
    ++shard.revision;
  }
  Waiting& waiting = hand_overs_[shard.name];
  if (waiting.epoch != shard.epoch) waiting = {shard.epoch, view.now};
  const bool late = view.now - waiting.since > hand_over_timeout_;
  if (!late && !draft.should_drop(shard, *shard.successor) &&
      !view.is_agreed_down(*shard.successor))
    return;
  log::warning("Giving up the hand-over in {}: {}", shard.name,
               late ? "it took longer than failover-timeout" : "the successor has gone");
  hand_overs_.erase(shard.name);
  shard.successor.reset();
  ++shard.revision;
}

Result<Outcome> fail_over(Topology& draft, const Failover& request, const View& view) {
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

Outcome finish_hand_over(Topology& draft, const HandOver& request, const View& view) {
  Shard* shard = draft.shard(request.shard);
  const Outcome outcome = compare(shard, request.revision, request.primary);
  if (outcome != Outcome::Done) return outcome;

  if (shard->is_in_sync(request.successor) && draft.is_current(request.successor) &&
      request.successor != request.primary) {
    promote(*shard, *draft.node(request.successor.id), view);
    shard->deposed.reset();
    shard->handed_over = true;
    shard->overlapped = request.overlaps;
  } else {
    // The new revision is what lets the primary serve again.
    shard->successor.reset();
    ++shard->revision;
  }
  return Outcome::Done;
}

Outcome set_in_sync(Topology& draft, const SetInSync& request) {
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

}  // namespace picket::sentinel
