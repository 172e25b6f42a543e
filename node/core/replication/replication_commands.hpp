#pragma once

#include <list>
#include <vector>

#include "node/core/replication/replication.hpp"

namespace picket::node {

/// REPLICAOF, WAIT, WAITAOF, the replicas' handshake, and the SYNC of `redis-cli --rdb`.
/// Keyspace thread only.
class ReplicationCommands {
 public:
  ReplicationCommands(Engine& engine, Persistence& persistence, Replication& replication);
  ~ReplicationCommands();

  /// Answers the waits that the latest acknowledgements satisfy.
  void end_turn();

 private:
  class Download;

  /// A WAIT, or a WAITAOF if `fsynced`.
  struct Goal {
    repl::Offset offset = 0;
    int64_t replicas = 0;
    bool fsynced = false;
    bool local = false;
  };

  Status replicaof(Context& ctx, Args args);
  Status follow(Context& ctx, Args args);
  Status sync(Context& ctx, Args args);
  Status wait(Context& ctx, Args args);
  Status waitaof(Context& ctx, Args args);

  Status await(Context& ctx, const Goal& goal, Millis timeout);
  [[nodiscard]] int64_t replicas_at(const Goal& goal) const;
  [[nodiscard]] bool fsynced_here(const Goal& goal) const;
  [[nodiscard]] bool reached(const Goal& goal) const;
  [[nodiscard]] LateReply progress_of(const Goal& goal) const;

  Engine& engine_;
  Persistence& persistence_;
  Replication& replication_;
  std::vector<std::pair<WaitId, Goal>> waits_;
  /// REPLICAOF is answered when the turn has ended, so that the next command sees the new role.
  std::vector<WaitId> role_changes_;
  std::list<Download> downloads_;
  /// The node followed a Redis until REPLICAOF NO ONE.
  bool has_left_redis_ = false;
};

/// For a command that takes its connection over.
Status check_own_connection(const Context& ctx);
/// ROLE, and replication's part of INFO.
void add_replication_reports(Engine& engine, const Replication& replication);
void add_verify_command(Engine& engine, Replication& replication);

}  // namespace picket::node
