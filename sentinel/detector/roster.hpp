#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/base/time.hpp"
#include "common/topology/messages.hpp"

namespace picket::sentinel {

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
  };

  /// Returns whether the sender is new, back, or has moved.
  bool on_gossip(const topology::PeerMessage& message, const topology::Gossip& gossip,
                 std::string_view self, Instant now);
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
