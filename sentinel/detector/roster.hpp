#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "common/base/time.hpp"
#include "common/topology/messages.hpp"

namespace picket::sentinel {

/// How far one process lets the feature level rise.
struct LevelOffer {
  topology::FeatureLevel supports = topology::kTopFeatureLevel;
  uint32_t limit = 0;  ///< Its max-feature-level; 0 for none.

  [[nodiscard]] topology::FeatureLevel highest() const {
    return limit == 0 ? supports : std::min(supports, topology::FeatureLevel{limit});
  }
};

/// The other sentinels, as their gossip describes them, whether they are voters or not. One thread.
class Roster {
 public:
  static constexpr size_t kMaxPeers = 64;

  struct Peer {
    topology::Addresses addresses;
    std::vector<Address> peers;  ///< Its `peers` setting.
    bool blank = false;          ///< It said so in answer to this very disk.
    bool up = false;
    Instant heard;
    LevelOffer offer;
    std::string zone;
    topology::Adoption adoption;
  };

  /// Returns whether the sender is new, back, or has moved.
  bool on_gossip(const topology::PeerMessage& message, const topology::Gossip& gossip,
                 std::string_view self, Instant now);
  /// Notes a sender that is too old for the cluster, and does not count it as up. Returns whether
  /// that is news.
  bool turn_away(const topology::PeerMessage& message, const topology::Gossip& gossip, Instant now);
  /// Each returns the ids of those that were up until now.
  std::vector<std::string> on_refused(const Address& address);
  std::vector<std::string> expire(Instant now, Duration down_after);
  void restart_timers(Instant now);

  [[nodiscard]] const Peer* find(std::string_view id) const;
  [[nodiscard]] bool is_up(std::string_view id) const;
  /// The id of the peer that is up at `address`, or an empty one.
  [[nodiscard]] std::string id_at(const Address& address) const;
  [[nodiscard]] const std::map<std::string, Peer, std::less<>>& peers() const { return peers_; }

 private:
  std::map<std::string, Peer, std::less<>> peers_;
};

}  // namespace picket::sentinel
