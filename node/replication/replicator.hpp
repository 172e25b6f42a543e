#pragma once

#include <optional>

#include "common/base/random.hpp"
#include "node/replication/auditor.hpp"
#include "node/replication/feeds.hpp"
#include "node/replication/follower.hpp"
#include "node/replication/gate.hpp"
#include "node/replication/primary.hpp"

namespace picket::node::repl {

/// All of a node's replication, without sockets, files or clocks: the server and the simulator both
/// drive this. Keyspace thread only.
///
/// Events only take note, apart from applying a primary's stream. Decisions are made in step(),
/// which the host calls at the end of each loop turn that had an event, once it has passed on the
/// whole stream. So a turn costs each connection one message, however many commands it ran.
class Replicator {
 public:
  /// `end` and `history` describe the data that the node has loaded. It starts as a replica of
  /// nobody: a new incarnation has no role until a topology, or follow(), gives it one.
  Replicator(Host& host, Identity self, const Options& options, Offset end, History history,
             Random random, Instant now);

  /// The data that the node loaded is suspect. It may still lead its shard, if that has nothing
  /// better, but follows only after a snapshot.
  void distrust_data(std::string evidence) { local_.differences.add(std::move(evidence)); }

  /// Lets the node take part in audits. `copy` must outlive this.
  void audit_with(const audit::Copy& copy) { local_.copy = &copy; }
  /// Starts a pass over all the data, and returns its number.
  Result<uint64_t> verify();
  [[nodiscard]] const Verification& verification() const { return auditor_.verification(); }

  void on_stream(Offset at, std::string_view bytes);
  void on_topology(topology::TopologyPtr topology);
  /// Whether the node should act as if `next` had not arrived yet, which is always safe. After an
  /// overlapping hand-over that lets the old primary answer what it has run, and bid Farewell. Ask
  /// again after each step.
  [[nodiscard]] bool defers(const topology::Topology& next);
  /// For a spare.
  void join_shard(std::string name) { local_.self.shard = std::move(name); }

  /// Outside a cluster: follows a Picket node, or with no address becomes a primary.
  void follow(std::optional<Address> primary);
  /// Outside a cluster: something else fills this node, which meanwhile feeds nobody.
  void stand_aside();
  /// Outside a cluster: has a primary keep a stream, if it keeps none yet.
  void expect_reader();
  /// Starts to hand over and to leave the in-sync set. has_left() follows within `limit`.
  void leave(Duration limit);

  void on_accepted(ConnectionId connection);
  void on_connected();
  /// Returns how much of `input` it has used. It may have closed the connection.
  size_t on_input(ConnectionId connection, std::string_view input, Instant now);
  void on_closed(ConnectionId connection, std::string_view cause, Instant now);
  void on_snapshot_made(Result<SnapshotFile> file);
  void on_snapshot_installed(const Status& outcome);

  /// Returns when it needs the next step at the latest.
  Instant step(Instant now);

  [[nodiscard]] const Gate& gate() const { return gate_; }
  /// In a cluster, what a primary's in-sync set has, even if no reply waits for that.
  [[nodiscard]] Gate replicated() const { return primary_ ? primary_->gate() : Gate{}; }
  [[nodiscard]] Role role() const { return role_; }
  [[nodiscard]] bool has_left() const { return has_left_; }
  [[nodiscard]] bool is_handing_over() const { return holds_commands_; }
  /// Outside a cluster there is no in-sync set to be left out of.
  [[nodiscard]] bool is_in_sync(const Member& member) const {
    return !local_.in_cluster() || (shard_ != nullptr && shard_->is_in_sync(member));
  }
  [[nodiscard]] topology::Position position() const;
  /// Replicas that are in the in-sync set; outside a cluster, those heard from within `max_lag`.
  [[nodiscard]] size_t good_replicas(Duration max_lag) const;
  [[nodiscard]] const Local& local() const { return local_; }
  [[nodiscard]] const Feeds& feeds() const { return feeds_; }
  [[nodiscard]] Feeds& feeds() { return feeds_; }
  [[nodiscard]] const Follower* follower() const { return follower_ ? &*follower_ : nullptr; }
  [[nodiscard]] Options& options() { return local_.options; }
  /// The host adds each marker that it applies, and sets the history of a snapshot it installs.
  [[nodiscard]] History& history() { return local_.history; }

 private:
  void advance_clock(Instant now);
  void obey_topology();
  void obey_operator();
  void become_replica(const std::optional<Follower::Target>& target);
  void become_primary();
  Offset open_epoch(uint64_t number);
  void set_role(Role role);
  void hold_commands(bool on);
  void check_departure();
  [[nodiscard]] bool may_audit() const;
  [[nodiscard]] Gate choose_gate() const;
  [[nodiscard]] Duration tick_period() const;

  Local local_;
  Random random_;
  Feeds feeds_{local_};
  Auditor auditor_{local_, feeds_};
  std::optional<Follower> follower_;
  std::optional<Primary> primary_;  ///< Only in a cluster.
  Role role_ = Role::Replica;
  Gate gate_ = Gate::open();
  bool holds_commands_ = false;

  topology::TopologyPtr topology_;
  const topology::Shard* shard_ = nullptr;  ///< This node's, in topology_.
  std::optional<Address> chosen_primary_;
  bool standing_aside_ = false;
  /// A new topology or a choice of the operator has yet to be acted on.
  bool orders_changed_ = true;

  std::optional<Duration> defers_until_;
  std::optional<Duration> leave_deadline_;
  bool announced_leaving_ = false;
  bool has_left_ = false;
};

}  // namespace picket::node::repl
