#include "sentinel/detector/roster.hpp"

namespace picket::sentinel {

bool Roster::on_gossip(const topology::PeerMessage& message, const topology::Gossip& gossip,
                       std::string_view self, Instant now) {
  if (!peers_.contains(message.from) && peers_.size() == kMaxPeers) {
    std::erase_if(peers_, [](const auto& entry) { return !entry.second.up; });
    if (peers_.size() == kMaxPeers) return false;
  }
  // One address has one sentinel, so whoever was there before has gone.
  for (auto& [id, other] : peers_) {
    if (id != message.from && other.addresses.peer == gossip.addresses.peer) other.up = false;
  }
  Peer& peer = peers_[message.from];
  const bool news = !peer.up || peer.addresses != gossip.addresses;
  const bool blank = message.cluster_id.empty() && message.to == self;
  peer = {gossip.addresses,
          gossip.peers,
          blank,
          true,
          now,
          {message.supports, gossip.max_feature_level},
          gossip.zone,
          gossip.adoption};
  return news;
}

bool Roster::turn_away(const topology::PeerMessage& message, const topology::Gossip& gossip,
                       Instant now) {
  const Peer* known = find(message.from);
  const bool news = !known || known->up || known->offer.supports != message.supports;
  on_gossip(message, gossip, {}, now);
  const auto noted = peers_.find(message.from);
  if (noted == peers_.end()) return false;
  noted->second.up = false;
  return news;
}

std::vector<std::string> Roster::on_refused(const Address& address) {
  std::vector<std::string> lost;
  for (auto& [id, peer] : peers_) {
    if (peer.addresses.peer == address && std::exchange(peer.up, false)) lost.push_back(id);
  }
  return lost;
}

std::vector<std::string> Roster::expire(Instant now, Duration down_after) {
  std::vector<std::string> lost;
  for (auto& [id, peer] : peers_) {
    if (now - peer.heard > down_after && std::exchange(peer.up, false)) lost.push_back(id);
  }
  return lost;
}

void Roster::restart_timers(Instant now) {
  for (auto& [id, peer] : peers_) {
    if (peer.up) peer.heard = now;
  }
}

const Roster::Peer* Roster::find(std::string_view id) const {
  const auto found = peers_.find(id);
  return found == peers_.end() ? nullptr : &found->second;
}

bool Roster::is_up(std::string_view id) const {
  const Peer* peer = find(id);
  return peer && peer->up;
}

std::string Roster::id_at(const Address& address) const {
  for (const auto& [id, peer] : peers_) {
    if (peer.up && peer.addresses.peer == address) return id;
  }
  return {};
}

}  // namespace picket::sentinel
