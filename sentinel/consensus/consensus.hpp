#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/base/random.hpp"
#include "common/base/time.hpp"
#include "common/topology/messages.hpp"

namespace picket::sentinel {

/// Raft on one small document instead of a log. The voters are those of the latest document held,
/// committed or not. One thread; after each event the owner collects take_messages() and
/// take_save().
///
/// Invariant: each committed() document descends from every one that any sentinel committed before.
class Consensus {
 public:
  struct Outgoing {
    std::string to;
    topology::PeerBody body;
  };

  /// `state` is what the disk holds. A leader sends a heartbeat every `beat`.
  Consensus(topology::SentinelState state, Duration beat, uint64_t seed, Instant now);

  /// Gives a blank sentinel a cluster's first document, which an election then commits.
  void found(topology::Topology document, Instant now);
  /// Needs can_propose(). The voters may differ from the present ones by one, never this sentinel.
  void propose(topology::Topology document, Instant now);

  void receive(const std::string& from, const topology::VoteRequest& request, Instant now);
  void receive(const std::string& from, const topology::Vote& vote, Instant now);
  void receive(const std::string& from, const topology::Replicate& replicate, Instant now);
  void receive(const std::string& from, const topology::Stored& stored, Instant now);
  /// The peer's process has ended, so there is no need to wait for its silence.
  void on_peer_lost(const std::string& id, Instant now);
  /// This process was paused, so the silence that it saw means nothing.
  void restart_timers(Instant now);
  void tick(Instant now);
  [[nodiscard]] Instant next_tick() const;
  void set_beat(Duration beat) { beat_ = beat; }

  std::vector<Outgoing> take_messages() { return std::exchange(outbox_, {}); }
  /// A state to write and fsync. There is no other until on_saved().
  std::optional<topology::SentinelState> take_save();
  void on_saved(Instant now);

  [[nodiscard]] const std::string& id() const { return state_.id; }
  [[nodiscard]] uint64_t term() const { return state_.term; }
  /// Empty while none is known.
  [[nodiscard]] const std::string& leader() const { return leader_; }
  [[nodiscard]] bool is_leader() const { return role_ == Role::Leader; }
  /// A leader has one change in flight, the first being its restamped document.
  [[nodiscard]] bool can_propose() const { return is_leader() && committed_ == state_.document; }
  /// Null while blank.
  [[nodiscard]] const topology::TopologyPtr& latest() const { return state_.document; }
  /// Null until this run has seen a commit.
  [[nodiscard]] const topology::TopologyPtr& committed() const { return committed_; }

 private:
  enum class Role : uint8_t { Follower, PreCandidate, Candidate, Leader };
  struct Progress {
    topology::Stamp stored;
    Instant heard;
  };

  void enter_term(uint64_t term);
  void stand_by(Instant now, Duration beat);
  void answer_pre_vote(const std::string& from, const topology::VoteRequest& request, Instant now);
  void start_pre_vote(Instant now);
  void ask_for_votes();
  void count_votes(Instant now);
  void replicate(Instant now);
  void try_commit(Instant now);
  void send_owed_vote();
  [[nodiscard]] bool vote_is_saved() const;
  template <class Predicate>
  [[nodiscard]] bool majority(Predicate agrees) const;
  Duration up_to(Duration limit);

  topology::SentinelState state_;
  topology::SentinelState saved_;
  std::optional<topology::SentinelState> saving_;
  topology::TopologyPtr committed_;

  Role role_ = Role::Follower;
  std::string leader_;
  std::set<std::string> votes_;
  std::map<std::string, Progress> followers_;
  bool owes_vote_ = false;

  Duration beat_;
  int failed_elections_ = 0;
  Instant wake_at_;      ///< A leader's next heartbeat, or anyone else's next pre-vote.
  Instant loyal_until_;  ///< Pre-votes are refused until then.
  Instant pre_vote_began_;
  Random random_;
  std::vector<Outgoing> outbox_;
};

}  // namespace picket::sentinel
