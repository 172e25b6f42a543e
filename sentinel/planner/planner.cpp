#include "sentinel/planner/planner.hpp"

#include <algorithm>

#include "common/base/log.hpp"
#include "sentinel/planner/moves.hpp"
#include "sentinel/planner/promotion.hpp"

namespace picket::sentinel {

using namespace topology;

namespace {

/// A proxy has no state, and registers again if it is alive after all.
constexpr Duration kForgetProxyAfter = 60s;

void plan_proxies(Topology& draft, const View& view) {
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

void plan_voters(Topology& draft, const Topology& committed, const View& view) {
  if (draft.voters.size() != committed.voters.size()) return;
  for (Voter& voter : draft.voters) {
    if (voter.id == view.self && !view.own_addresses.peer.host.empty())
      voter.addresses = view.own_addresses;
    if (view.roster.is_up(voter.id)) voter.addresses = view.roster.find(voter.id)->addresses;
  }
  for (const auto& [id, peer] : view.roster.peers()) {
    if (!peer.up || draft.voter(id) || !is_invited(peer, draft, view)) continue;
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

void Planner::plan(Topology& draft, const View& view) {
  for (Shard& shard : draft.shards) {
    if (needs_primary(draft, shard, view)) {
      if (const auto chosen = choose_primary(draft, shard, view)) promote(shard, **chosen, view);
    }
    plan_hand_over(draft, shard, view);
  }
  std::erase_if(draft.nodes, [&](const NodeRecord& node) {
    return node.lost && !draft.shard(node.shard)->names(node.member.id);
  });
  plan_proxies(draft, view);
  plan_moves(draft, view);
}

void Planner::plan_hand_over(const Topology& draft, Shard& shard, const View& view) {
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

}  // namespace picket::sentinel
