#pragma once

#include "node/core/placement/view.hpp"
#include "node/core/replication/replication.hpp"

namespace picket::node {

/// Refuses each command that this node is not the one to run, in the words of the face it wears: a
/// standalone Redis, or with `cluster-enabled` a Redis Cluster node. Keyspace thread only.
/// Invariant: every refusal comes before the command runs, so a client may safely try elsewhere.
class Placement {
 public:
  Placement(Engine& engine, const Replication& replication, const ClusterView& view);

  /// Notes whether this replica's data has been brought up to date.
  void end_turn();

 private:
  Status admit(const Call& call) const;
  Status check_owner(const Call& call) const;
  Status check_replica(const Call& call) const;
  /// Sends a client that has said CLIENT CAPA REDIRECT to the primary.
  Status check_redirect(const Call& call) const;

  Engine& engine_;
  const Replication& replication_;
  const ClusterView& view_;
  /// It has been in the in-sync set since it started, or since it was a primary. Until then a
  /// replica may be empty, or hold writes that the shard has given up.
  bool trustworthy_ = false;
};

}  // namespace picket::node
