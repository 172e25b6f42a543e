#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/address.hpp"
#include "common/topology/configuration.hpp"
#include "common/topology/features.hpp"

/// The one document that the sentinels agree on. Plain values; a published one is never changed.
namespace picket::topology {

inline constexpr size_t kMaxShards = 1024;
inline constexpr size_t kMaxNodesPerShard = 16;
inline constexpr size_t kMaxProxies = 256;
inline constexpr size_t kMaxSpares = 64;
inline constexpr size_t kMaxZoneBytes = 64;
inline constexpr size_t kMaxVoters = 9;
inline constexpr size_t kMaxMoves = 4096;

/// The name under which sentinels hand out a proxy. No shard may take it.
inline constexpr std::string_view kProxyName = "picket";

/// One run of a node: the id stored on its disk, and a number that grows with each start.
struct Member {
  std::string id;
  uint64_t incarnation = 0;

  auto operator<=>(const Member&) const = default;
};

/// A place in a shard's history. A later epoch is ahead, whatever the offsets.
struct Position {
  uint64_t epoch = 0;
  uint64_t offset = 0;

  auto operator<=>(const Position&) const = default;
};

/// Both ends are included.
struct SlotRange {
  uint16_t first = 0;
  uint16_t last = 0;

  auto operator<=>(const SlotRange&) const = default;
};

/// Some slots of database 0, and some of the other databases. Both lists are in order, and no two
/// ranges touch. holdings.hpp has the arithmetic.
struct Holdings {
  std::vector<SlotRange> slots;
  std::vector<uint32_t> databases;

  [[nodiscard]] bool empty() const { return slots.empty() && databases.empty(); }

  bool operator==(const Holdings&) const = default;
};

/// Where a process listens. Both name its RESP port.
struct Addresses {
  Address peer;    ///< For the other processes of the cluster.
  Address client;  ///< What clients are told.

  bool operator==(const Addresses&) const = default;
};

struct NodeRecord {
  Member member;      ///< With the latest incarnation that registered.
  std::string shard;  ///< Empty for a spare.
  Addresses addresses;
  uint32_t priority = 100;  ///< The lowest is promoted first; 0 keeps the node a replica.
  bool leaving = false;     ///< This incarnation is shutting down.
  bool lost = false;        ///< Another disk has taken its name.
  std::string zone;         ///< Empty if it names none, and below FeatureLevel::Administration.

  bool operator==(const NodeRecord&) const = default;
};

struct ProxyRecord {
  std::string id;
  Addresses addresses;

  bool operator==(const ProxyRecord&) const = default;
};

struct Voter {
  std::string id;
  Addresses addresses;

  bool operator==(const Voter&) const = default;
};

/// Invariants: `in_sync` holds `primary`, and each of its members has a NodeRecord, perhaps of a
/// later incarnation. Only a primary's own request, or accepted data loss, shrinks `in_sync`.
struct Shard {
  std::string name;
  uint64_t revision = 0;          ///< Raised by every change to this shard.
  uint64_t epoch = 0;             ///< Raised by every promotion; 0 before the first.
  std::optional<Member> primary;  ///< Stays while it is down, until another is promoted.
  std::vector<Member> in_sync;
  /// The primary is asked to hand over to this member.
  std::optional<Member> successor;
  /// The failed primary of the epoch before. It stays in `in_sync` until its successor has shown,
  /// by asking for the removal, that it is alive and has the data.
  std::optional<Member> deposed;
  /// This epoch began with a HandOver. Unless `overlapped`, the primary before it holds no lease.
  bool handed_over = false;
  std::vector<SlotRange> slots;     ///< Of database 0, in order.
  std::vector<uint32_t> databases;  ///< Those from 1 up that live here.
  /// All that moves have ever sent to or from this shard. Whatever of it the shard does not own, it
  /// hides, and frees unless it is being imported.
  Holdings moved;
  /// That HandOver came from a primary that serves on until it learns of this epoch.
  bool overlapped = false;

  [[nodiscard]] bool is_in_sync(const Member& member) const;
  /// Whether `in_sync` has any incarnation of the node.
  [[nodiscard]] bool names(std::string_view node_id) const;
  [[nodiscard]] size_t slot_count() const;

  bool operator==(const Shard&) const = default;
};

/// One try at moving one batch, between two particular primaries.
struct Attempt {
  uint64_t number = 0;  ///< No two attempts in a cluster's history share one.
  Holdings batch;       ///< Slots, or else one database.
  uint64_t source_epoch = 0;
  uint64_t target_epoch = 0;
  /// The target owns the batch. Until the attempt ends, the source answers ASK for it.
  bool handed_off = false;

  bool operator==(const Attempt&) const = default;
};

/// Invariants: the source owns `remaining`, no two moves share any of it, and a shard takes part in
/// one attempt at a time.
struct Move {
  std::string source;
  std::string target;
  Holdings remaining;  ///< Includes the attempt's batch, until that is handed off.
  std::optional<Attempt> attempt;

  bool operator==(const Move&) const = default;
};

struct Topology {
  std::string cluster_id;
  uint64_t version = 0;        ///< Raised by every commit. Watchers take the highest.
  uint64_t term = 0;           ///< Of the sentinel leader that wrote this version.
  uint64_t slots_version = 0;  ///< Raised when a slot or a database changes owner.
  std::vector<Voter> voters;
  std::vector<Shard> shards;
  std::vector<NodeRecord> nodes;
  std::vector<ProxyRecord> proxies;  ///< The first is handed out under kProxyName.
  std::vector<Move> moves;
  uint64_t last_attempt = 0;
  uint64_t move_orders = 0;  ///< Counts the operators' requests to start or cancel moves.
  std::string move_failure;  ///< Why a move was given up since the last such request, if one was.
  FeatureLevel feature_level = FeatureLevel::Initial;  ///< Never falls.
  Configuration configuration;
  std::vector<NodeRecord> spares;  ///< Nodes that wait to be given a shard.
  std::string preferred_zone;      ///< For primaries. Empty if there is none.

  /// Each returns null if there is none.
  [[nodiscard]] const Shard* shard(std::string_view name) const;
  [[nodiscard]] Shard* shard(std::string_view name);
  [[nodiscard]] const NodeRecord* node(std::string_view id) const;
  [[nodiscard]] NodeRecord* node(std::string_view id);
  [[nodiscard]] const NodeRecord* spare(std::string_view id) const;
  [[nodiscard]] const Voter* voter(std::string_view id) const;
  [[nodiscard]] const ProxyRecord* proxy(std::string_view id) const;
  /// The record of the shard's primary. It may be down, or have restarted: see is_current().
  [[nodiscard]] const NodeRecord* primary_of(const Shard& shard) const;

  /// Database 0, and those that the shards list. It never falls.
  [[nodiscard]] int database_count() const;
  /// The shard's nodes but for its primary and lost disks, in sync or not.
  [[nodiscard]] std::vector<const NodeRecord*> replicas_of(const Shard& shard) const;
  /// False once the member's node is known to have restarted or lost its disk.
  [[nodiscard]] bool is_current(const Member& member) const;
  /// Whether this very incarnation is a current node or a spare.
  [[nodiscard]] bool has_admitted(const Member& member) const;
  [[nodiscard]] bool is_in_preferred_zone(const NodeRecord& node) const;
  /// Whether the primary should ask at once to remove this member, rather than wait for it.
  [[nodiscard]] bool should_drop(const Shard& shard, const Member& member) const;

  bool operator==(const Topology&) const = default;
};

using TopologyPtr = std::shared_ptr<const Topology>;

/// Shards with these names, and the slots and databases spread evenly over them.
std::vector<Shard> spread_over(const std::vector<std::string>& names);

/// Names appear in space-separated events and in INFO, so they are 1 to 64 bytes without blanks,
/// commas or control characters.
Status check_shard_name(std::string_view name);

/// Checks the invariants that readers rely on, for a document that came from a disk or a socket.
Status validate(const Topology& topology);

}  // namespace picket::topology
