#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "common/base/time.hpp"
#include "common/topology/topology.hpp"

/// What nodes, proxies and operators tell the sentinels. Any request may be delayed or repeated.
namespace picket::topology {

/// A node's part in transactions across shards. The first three count from its start.
struct TransactionReport {
  uint64_t committed = 0;
  uint64_t retries = 0;
  uint64_t lock_waits = 0;
  uint64_t prepared = 0;
  uint64_t oldest_prepared_ms = 0;

  bool operator==(const TransactionReport&) const = default;
};

/// A node's or a proxy's answer to a heartbeat. A proxy fills in `member.id`, `zone` and
/// `adoption`.
struct Report {
  std::string cluster_id;  ///< Empty until it has joined one.
  Member member;
  bool loading = false;  ///< Still reading its disk: `position` means nothing yet.
  Position position;     ///< The end of the history that it holds.
  bool durable = true;   ///< It keeps a log. A shard without one may restart empty by itself.
  /// The incarnation that shut down cleanly, leaving all it ever had on this disk; or 0.
  uint64_t clean_incarnation = 0;
  bool link_up = false;  ///< A replica is following its primary's stream.
  uint64_t lag_bytes = 0;
  uint64_t keys = 0;
  uint64_t used_memory = 0;
  uint64_t commands_per_second = 0;
  Duration stalled{};         ///< How long ago its event loop last turned.
  std::string write_problem;  ///< Why its disk refuses writes; empty if it does not.
  /// How often since its start it found its copy different from its primary's, or failed to replay
  /// a command.
  uint64_t differences = 0;
  std::string last_difference;  ///< A short text on the latest of them.
  FeatureLevel supports = kTopFeatureLevel;
  std::string zone;
  Adoption adoption;
  std::string refusal;     ///< Why a primary refuses writes, if not for its disk.
  uint32_t databases = 0;  ///< How many it needs the cluster to have.
  TransactionReport transactions;

  bool operator==(const Report&) const = default;
};

/// Announces an incarnation, or a change of its addresses or priority. An unknown shard is created,
/// without slots; a node that names none is a spare. An empty peer host stands for the IP address
/// that the request came from, and an empty client host or port for the peer's.
struct RegisterNode {
  NodeRecord node;
  std::string cluster_id;  ///< The one pinned on its disk, if any.
  /// It holds keys. If they are not this cluster's, it is admitted only as a shard's first primary.
  bool has_data = false;
  bool discard_data = false;  ///< The operator lets the cluster overwrite such keys.
  FeatureLevel supports = kTopFeatureLevel;
};

struct RegisterProxy {
  ProxyRecord proxy;
  FeatureLevel supports = kTopFeatureLevel;
};

/// The primary replaces the in-sync set, if the shard is still at `revision`. The request is
/// settled exactly when a higher revision is seen. If an addition is not current, the set stays as
/// it is.
struct SetInSync {
  std::string shard;
  uint64_t revision = 0;
  Member primary;
  std::vector<Member> in_sync;
};

/// The primary has stopped serving, reads too, and `successor` has all that it wrote. It may serve
/// again only if it is still the primary at a higher revision. Shard::successor need not be set.
struct HandOver {
  std::string shard;
  uint64_t revision = 0;
  Member primary;
  Member successor;
  /// Instead it serves on, and is deposed like any other primary: `successor` waits out its lease
  /// unless it is told Farewell. From FeatureLevel::Administration.
  bool overlaps = false;
};

/// A node is shutting down. Marks it `leaving`, upon which its primary drops it.
struct Leave {
  Member member;
};

/// Asks for a planned hand-over, if the shard is still in `epoch`. Done means that it has begun: it
/// ends with a higher epoch, or is given up when Shard::successor is cleared.
struct Failover {
  std::string shard;
  uint64_t epoch = 0;
  std::string target;  ///< A node's id or address; empty for the best one.
  /// If no member of the in-sync set can take over, promotes the best node that is up.
  bool accept_data_loss = false;
};

/// Removes a node, a proxy or a sentinel that is down, named by its id or address.
struct Forget {
  std::string name;
};

/// Asks one sentinel for its Health. Needs no leader.
struct Inspect {};

struct Transfer {
  Holdings holdings;
  std::string target;
};

/// Adds moves, if Topology::move_orders is still `order`. What is at its target already, or on its
/// way there, is left out. Done means that they have begun.
struct StartMoves {
  uint64_t order = 0;
  std::vector<Transfer> transfers;
};

/// Drops every move, if Topology::move_orders is still `order`. What was handed off stays.
struct CancelMoves {
  uint64_t order = 0;
};

/// The source has stopped serving the attempt's batch, and the target's in-sync set has all of it.
/// The source may serve it again only once it sees that the attempt has ended without a hand-off.
struct HandOff {
  uint64_t attempt = 0;
  uint64_t source_epoch = 0;
  uint64_t target_epoch = 0;
};

/// The source ends an attempt. If that was not handed off, the batch is tried again; or, with a
/// `failure`, the whole move is given up.
struct EndAttempt {
  uint64_t attempt = 0;
  std::string failure;
};

/// Replaces the settings and the users, if their version is still the one before `change`'s. It is
/// answered once every process that is up has adopted them; Reply::text names those that failed to.
struct Configure {
  std::vector<Assignment> settings;
  std::vector<Assignment> users;
  ChangeRecord change;
};

using Request =
    std::variant<RegisterNode, RegisterProxy, SetInSync, HandOver, Leave, Failover, Forget, Inspect,
                 StartMoves, CancelMoves, HandOff, EndAttempt, Configure>;

/// One sentinel's view of a node, a proxy or a sentinel.
struct ProcessHealth {
  std::string id;
  bool up = false;           ///< It answers this sentinel.
  bool agreed_down = false;  ///< A quorum of sentinels holds it to be down.
  Duration silence{};        ///< Since its last answer.
  Report report;             ///< The last one. A sentinel's has only `zone` and `adoption`.
};

struct ShardProblem {
  std::string shard;
  std::string text;  ///< Why it has no working primary, and what would help.
};

struct Remark {
  std::string process;  ///< Its role and address, such as "node 10.0.0.5:6379".
  std::string text;     ///< Continues the sentence that `process` begins.
};

struct Health {
  std::string sentinel;  ///< The id of the one that answers.
  std::string leader;    ///< Empty while it knows none.
  std::vector<ProcessHealth> processes;
  std::vector<ShardProblem> problems;
  FeatureLevel supports = kTopFeatureLevel;  ///< Of the sentinel that answers.
  std::vector<Remark> holding_back;          ///< Those that keep the feature level from rising.
  std::vector<Remark> refused;               ///< Sentinels that are too old for the feature level.

  [[nodiscard]] const ProcessHealth* process(std::string_view id) const;
};

enum class Outcome : uint8_t {
  Done,
  Stale,       ///< The revision or epoch has passed, perhaps through a copy of this very request.
  Refused,     ///< Reply::text says why.
  Unanswered,  ///< No answer in time. The request may still take effect.
};

struct Reply {
  Outcome outcome = Outcome::Done;
  std::string text;
  TopologyPtr topology;  ///< Committed, and holding the request's effect. May be null.
  Health health;         ///< For Inspect.
};

}  // namespace picket::topology
