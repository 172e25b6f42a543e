#pragma once

#include <map>
#include <optional>
#include <vector>

#include "node/replication/feeds.hpp"
#include "node/replication/gate.hpp"

namespace picket::node::repl {

/// A node's rule over its shard during one epoch: whom it waits for, what it releases, what it asks
/// of the sentinels, and how it hands over. Keyspace thread only.
///
/// Invariant: the wait set holds every member that the sentinels could promote, now or through a
/// request in flight; and the gate passes nothing that one of them lacks.
class Primary {
 public:
  /// `marker_end` is where the epoch's marker ends in the stream.
  Primary(Local& local, const Feeds& feeds, const topology::Shard& shard, Offset marker_end);
  Primary(const Primary&) = delete;

  /// `leaving` asks for a hand-over to whoever can take it.
  void step(const topology::Topology& topology, const topology::Shard& shard, bool leaving);

  /// The sentinels have carried out its overlapping hand-over: it takes no more commands, and
  /// answers those that have run.
  void yield() { yielding_ = hand_over_.has_value(); }
  [[nodiscard]] bool is_yielding() const { return yielding_; }
  /// Whether another step would let more of those answers go.
  [[nodiscard]] bool is_draining() const { return yielding_ && !drained_; }

  [[nodiscard]] uint64_t epoch() const { return epoch_; }
  [[nodiscard]] const Gate& gate() const { return gate_; }
  /// Until then the primary before this one may still be answering reads.
  [[nodiscard]] Instant opens_at() const { return opens_at_; }
  [[nodiscard]] bool holds_commands() const {
    return hand_over_ && hand_over_->stopped_serving != Instant::max();
  }
  [[nodiscard]] bool waits_for(std::string_view node_id) const;
  /// The member that a hand-over would choose, or null. Those whose disks fail come last.
  [[nodiscard]] const Member* best_successor(const topology::Topology& topology,
                                             const topology::Shard& shard) const;

 private:
  /// A member of the wait set. What it acknowledged outlasts its connection.
  struct Awaited {
    Offset logged = 0;
    Instant lease_end = Instant::min();
    Duration reconnect_by{};  ///< When it is given up, if it has no connection then.
    bool healthy = true;
    bool disk_failing = false;
    bool in_sync = false;
    bool proposed = false;  ///< Its addition was asked for at this revision.
    /// Since when another member has been ahead of it, which could take its place.
    std::optional<Duration> outrun_since;
    bool left_behind = false;  ///< It is unhealthy only by Options::replica_patience.
  };

  /// A replica that fell silent while in the set, which stalled every write for the timeout.
  struct Probation {
    uint64_t incarnation = 0;
    Duration length{};
    Duration ends{};
  };

  struct HandOver {
    Member successor;
    Ticket began;             ///< The stream's end and the time, then.
    Instant stopped_serving;  ///< The maximum, while one that overlaps serves on.
    Duration deadline{};
    bool proposed = false;  ///< At this revision, so it may yet commit.
  };

  void on_revision(const topology::Shard& shard);
  void observe(const topology::Topology& topology, const topology::Shard& shard);
  void leave_stragglers_behind(const topology::Topology& topology);
  [[nodiscard]] bool can_do_without(const topology::Topology& topology, const Member& member) const;
  void put_on_probation(const Member& member, Duration longest);
  void begin_hand_over(const topology::Topology& topology, const Member& successor);
  void recruit(const topology::Topology& topology);
  [[nodiscard]] std::vector<Member> wanted_set() const;
  void update_gate(bool alone);
  /// Whom a hand-over should start to now, or null.
  [[nodiscard]] const Member* wanted_successor(const topology::Topology& topology,
                                               const topology::Shard& shard, bool leaving) const;
  [[nodiscard]] bool may_step_down() const;
  /// Returns whether a hand-over is going well, and so needs the shard's revision to stay.
  bool steer_hand_over(const topology::Topology& topology, const topology::Shard& shard,
                       bool leaving);
  void propose_set(const topology::Shard& shard, std::vector<Member> wanted);
  /// Sends a request unless the same one, told by its `subject`, went out a moment ago.
  void ask(topology::Request request, std::vector<Member> subject);

  Local& local_;
  const Feeds& feeds_;
  const uint64_t epoch_;
  const Offset marker_end_;
  const Instant opens_at_;

  std::map<Member, Awaited> wait_set_;  ///< Without this node.
  std::map<std::string, Probation> probations_;
  Gate gate_;
  Offset sync_requested_ = 0;
  std::optional<HandOver> hand_over_;
  bool yielding_ = false;
  bool drained_ = false;
  /// While this node's disk fails: when it next tries to hand over for that reason.
  std::optional<Duration> yields_at_;

  // All about one revision of the shard.
  std::optional<uint64_t> revision_;
  bool may_be_alone_ = false;
  bool gave_up_hand_over_ = false;
  std::optional<Duration> asked_at_;
  std::vector<Member> asked_about_;
};

}  // namespace picket::node::repl
