// The part of Sentinel that talks to the other sentinels.

#include <algorithm>

#include "common/base/log.hpp"
#include "sentinel/core/sentinel.hpp"
#include "sentinel/planner/features.hpp"

namespace picket::sentinel {

using namespace topology;

Sentinel::Effects Sentinel::on_peer(const PeerMessage& message, Instant now) {
  notice_pause(now);
  const auto receive = [&]<class Body>(const Body& body) {
    if constexpr (std::is_same_v<Body, Gossip>) {
      on_gossip(message, body, now);
    } else if constexpr (std::is_same_v<Body, Call>) {
      if (consensus_.is_leader()) requests_.add({.follower = message.from}, body, true, now);
    } else if constexpr (std::is_same_v<Body, Answer>) {
      if (auto answered = requests_.take_passed_on(body)) answer(std::move(*answered));
    } else {
      consensus_.receive(message.from, body, now);
    }
  };
  if (admits(message))
    is_too_old(message.supports) ? on_old_peer(message, now) : std::visit(receive, message.body);
  return settle(now);
}

bool Sentinel::is_too_old(FeatureLevel supports) const {
  return consensus_.latest() && supports < consensus_.latest()->feature_level;
}

/// An older sentinel cannot store the document, so it must not help to elect this one or to keep it
/// in office: nothing would be committed.
void Sentinel::on_old_peer(const PeerMessage& message, Instant now) {
  // If a majority has elected it all the same, the rise was never committed.
  if (const auto* replicate = std::get_if<Replicate>(&message.body))
    consensus_.receive(message.from, *replicate, now);
  const auto* gossip = std::get_if<Gossip>(&message.body);
  if (!gossip || !roster_.turn_away(message, *gossip, now)) return;
  const Remark refusal =
      refusal_of("sentinel", gossip->addresses, message.supports, *consensus_.latest());
  log::error("Refusing {}: it {}", refusal.process, refusal.text);
}

bool Sentinel::admits(const PeerMessage& message) {
  const std::string ours = cluster_id();
  if (!ours.empty() && !message.cluster_id.empty() && message.cluster_id != ours) {
    if (std::exchange(foreign_cluster_, message.cluster_id) != message.cluster_id) {
      log::warning("Refusing sentinel {}: it belongs to cluster {}, not {}", message.from,
                   message.cluster_id, ours);
    }
    return false;
  }
  const auto* gossip = std::get_if<Gossip>(&message.body);
  if (!gossip) return message.to == consensus_.id() && message.from != consensus_.id();
  if (message.from == consensus_.id()) return true;
  if (gossip->addresses.peer.host.empty()) return false;
  // A blank sentinel must not be drawn into a cluster that once had a sentinel at its address.
  return !ours.empty() || std::ranges::count(config_.peers, gossip->addresses.peer) > 0;
}

void Sentinel::on_gossip(const PeerMessage& message, const Gossip& gossip, Instant now) {
  if (message.from == consensus_.id()) {
    if (!own_addresses_.peer.host.empty()) return;
    learn_own_address(gossip.sent_to);
    if (!own_addresses_.peer.host.empty()) this->gossip();
    return;
  }
  const bool was_known = roster_.find(message.from) != nullptr;
  const bool news = roster_.on_gossip(message, gossip, consensus_.id(), now);
  if (roster_.find(message.from)) detector_.on_votes(message.from, gossip.down, now);
  if (!news) return;
  if (was_known) describe_sentinel(message.from, false);
  must_plan_ = true;
  out_.redial.push_back(gossip.addresses.peer);
  gossip_to(gossip.addresses.peer);
}

void Sentinel::learn_own_address(const Address& address) {
  if (std::ranges::count(config_.peers, address) == 0) return;
  const Address& client = config_.addresses.client;
  own_addresses_ = {address,
                    {client.host.empty() ? address.host : client.host,
                     client.port == 0 ? address.port : client.port}};
}

std::set<Address> Sentinel::sentinel_addresses() const {
  std::set<Address> addresses(config_.peers.begin(), config_.peers.end());
  if (consensus_.latest()) {
    for (const Voter& voter : consensus_.latest()->voters) addresses.insert(voter.addresses.peer);
  }
  for (const auto& [id, peer] : roster_.peers()) {
    if (peer.up) addresses.insert(peer.addresses.peer);
  }
  addresses.erase(own_addresses_.peer);
  addresses.erase(Address{});
  return addresses;
}

void Sentinel::gossip() {
  for (const Address& address : sentinel_addresses()) gossip_to(address);
}

void Sentinel::gossip_to(const Address& address) {
  Gossip gossip{own_addresses_,      address,      config_.peers, detector_.votes(),
                config_.offer.limit, config_.zone, adoption_};
  out_.sends.push_back({address, PeerMessage{cluster_id(), consensus_.id(), roster_.id_at(address),
                                             std::move(gossip), config_.offer.supports}});
}

void Sentinel::send_to_peer(const std::string& id, PeerBody body) {
  const Roster::Peer* peer = roster_.find(id);
  const Voter* voter = consensus_.latest() ? consensus_.latest()->voter(id) : nullptr;
  if (!peer && !voter) return;
  const Address& address = peer ? peer->addresses.peer : voter->addresses.peer;
  out_.sends.push_back({address, PeerMessage{cluster_id(), consensus_.id(), id, std::move(body),
                                             config_.offer.supports}});
}

void Sentinel::describe_sentinel(const std::string& id, bool down) {
  if (published_) describe_verdict(*published_, {id, false, down}, 0, out_.events);
}

std::string Sentinel::explain_wait() const {
  if (own_addresses_.peer.host.empty()) return "none of the addresses in peers leads to it";
  std::string silent;
  for (const Address& address : config_.peers) {
    if (address != own_addresses_.peer && roster_.id_at(address).empty())
      silent += (silent.empty() ? "" : ", ") + address.text();
  }
  if (const TopologyPtr& document = consensus_.latest()) {
    const size_t up = std::ranges::count_if(document->voters, [&](const Voter& voter) {
      return voter.id == consensus_.id() || roster_.is_up(voter.id);
    });
    if (2 * up > document->voters.size())
      return "most voters are up, but a disk or a host is too slow for an election yet";
  }
  if (!silent.empty()) return "there is no word from " + silent;
  const bool all_blank = std::ranges::all_of(
      roster_.peers(), [](const auto& entry) { return !entry.second.up || entry.second.blank; });
  if (all_blank && !consensus_.latest())
    return "the first of the peers founds the cluster, and needs the setting shards";
  return "no majority of the voters is up. If their disks are lost, see force-new-quorum";
}

}  // namespace picket::sentinel
