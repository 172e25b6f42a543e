#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sentinel/consensus/consensus.hpp"
#include "sentinel/core/events.hpp"
#include "sentinel/core/pending_requests.hpp"
#include "sentinel/core/rollouts.hpp"
#include "sentinel/planner/succession.hpp"

namespace picket::sentinel {

/// A whole sentinel without sockets, files or clocks: the server and the simulator both drive it.
/// Each event returns what to do next. Call tick() at next_tick(), which any event may move. One
/// thread.
class Sentinel {
 public:
  using CallerId = uint64_t;

  struct Config {
    std::vector<Address> peers;       ///< Every sentinel, this one included. The first one founds.
    std::vector<std::string> shards;  ///< Those of a new cluster.
    /// Empty parts are filled in from the entry of `peers` at which its own gossip arrives.
    topology::Addresses addresses;
    Detector::Limits limits;
    Duration hand_over_timeout = 10s;
    LevelOffer offer;
    std::string zone;
    PlacementPolicy policy;
  };

  struct Effects {
    struct Send {
      Address to;
      topology::Message message;  ///< A Ping, or a PeerMessage.
    };
    struct Respond {
      CallerId caller;
      topology::Answer answer;
    };

    std::optional<topology::SentinelState> save;  ///< To write and fsync; then call on_saved().
    std::vector<Address> redial;  ///< A new process is there: drop any older connection first.
    std::vector<Send> sends;
    topology::TopologyPtr publish;  ///< A commit, for every watcher.
    /// The same, for those that hold the last `publish`. Empty with the first of a run.
    std::optional<topology::Patch> patch;
    std::vector<Respond> answers;
    std::vector<Event> events;
  };

  /// `state` is what the disk holds: on a blank one, just a new id.
  Sentinel(Config config, topology::SentinelState state, uint64_t seed, Instant now);

  Effects tick(Instant now);
  [[nodiscard]] Instant next_tick() const { return next_tick_; }
  Effects on_saved(Instant now);
  Effects on_peer(const topology::PeerMessage& message, Instant now);
  /// A request from a node, a proxy or an operator, with every address filled in.
  Effects on_call(CallerId caller, const topology::Call& call, Instant now);
  /// The answer to a Ping that was sent to `from`.
  Effects on_report(const Address& from, const topology::Report& report, Instant now);
  /// A connection to `address` was made.
  Effects on_connected(const Address& address, Instant now);
  /// A connection to `address` was refused, or closed from the other end.
  Effects on_refused(const Address& address, Instant now);
  Effects set_limits(Detector::Limits limits, Duration hand_over_timeout, Instant now);
  /// Keeps the feature level from rising past `limit`, from the next tick on; 0 lets it go.
  void hold_feature_level(uint32_t limit) { config_.offer.limit = limit; }
  /// From the next tick on.
  void set_policy(PlacementPolicy policy) { config_.policy = std::move(policy); }
  /// What this process has made of the settings and users that it published.
  Effects on_adopted(const topology::Adoption& adoption, Instant now);

  /// The latest commit that this run has seen, or null.
  [[nodiscard]] const topology::TopologyPtr& topology() const { return published_; }
  [[nodiscard]] topology::Health health(Instant now) const;
  [[nodiscard]] const Consensus& consensus() const { return consensus_; }
  [[nodiscard]] const Detector& detector() const { return detector_; }
  [[nodiscard]] const Roster& roster() const { return roster_; }

 private:
  void notice_pause(Instant now);
  Effects settle(Instant now);
  void follow_commit(Instant now);
  void judge(Instant now);
  void lead(Instant now);
  void answer(PendingRequests::Answered answered);
  void roll_out(Instant now);
  void try_founding(Instant now);

  [[nodiscard]] bool admits(const topology::PeerMessage& message);
  [[nodiscard]] bool is_too_old(topology::FeatureLevel supports) const;
  void on_old_peer(const topology::PeerMessage& message, Instant now);
  void on_gossip(const topology::PeerMessage& message, const topology::Gossip& gossip, Instant now);
  void learn_own_address(const Address& address);
  void gossip_to(const Address& address);
  void gossip();
  [[nodiscard]] std::set<Address> sentinel_addresses() const;
  void send_to_peer(const std::string& id, topology::PeerBody body);
  void describe_sentinel(const std::string& id, bool down);
  [[nodiscard]] std::string explain_wait() const;

  [[nodiscard]] View view(Instant now) const;
  [[nodiscard]] std::string cluster_id() const;
  [[nodiscard]] Duration down_after() const { return config_.limits.down_after; }

  Config config_;
  topology::Addresses own_addresses_;
  Random random_;
  Consensus consensus_;
  Detector detector_;
  Roster roster_;
  Succession succession_;
  PendingRequests requests_;
  Rollouts rollouts_;
  topology::Adoption adoption_;

  topology::TopologyPtr published_;
  bool must_plan_ = false;
  std::string known_leader_;
  std::string foreign_cluster_;  ///< The last one that was logged.

  Instant next_tick_;
  Instant next_round_;
  uint64_t rounds_ = 0;
  Instant trust_refusals_from_;
  Effects out_;
};

}  // namespace picket::sentinel
