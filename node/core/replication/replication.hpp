#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "node/core/replication/peer_connections.hpp"
#include "node/core/replication/sync_files.hpp"
#include "node/engine/own_writes.hpp"
#include "node/engine/replayer.hpp"
#include "node/replication/replicator.hpp"
#include "node/storage/redis_follower.hpp"

namespace picket::node {

/// Connects a repl::Replicator to the node's sockets, files, engine and clock. It makes no decision
/// of its own. Keyspace thread only.
class Replication final : private repl::Host, private PeerConnections::Observer {
 public:
  /// Make it before the data is recovered, which also recovers the epoch history.
  Replication(io::Loop& loop, Engine& engine, Persistence& persistence, const audit::Copy& copy);
  ~Replication();

  /// Call once the data is recovered, and before anything below.
  void start(repl::Identity self);
  /// Takes the bytes that the log has just been given.
  void on_stream(std::string_view units);
  /// The end of a loop turn: one message for each connection, and a gate that may have moved.
  void end_turn();

  /// Outside a cluster: follows a Picket node, a Redis or a Valkey; with an empty host, nobody.
  void follow(const Address& primary);
  /// Takes over the connection of a replica.
  void adopt(io::Socket socket);
  /// Hands over, leaves the in-sync set and calls `done`; or gives up and calls it all the same.
  void leave(std::function<void()> done);

  [[nodiscard]] repl::Replicator& core() { return *core_; }
  [[nodiscard]] const repl::Replicator& core() const { return *core_; }
  [[nodiscard]] const PeerConnections& connections() const { return connections_; }
  /// Null unless the primary is a stock server.
  [[nodiscard]] const RedisFollower* redis_follower() const { return redis_follower_.get(); }
  /// Whether a replica is receiving its primary's stream.
  [[nodiscard]] bool link_up() const;

  /// Set by the cluster, if there is one.
  std::function<void(topology::Request)> send_to_sentinels;
  std::function<void()> on_demoted;

 private:
  void dial(const Address& address) override { connections_.dial(address); }
  void send(repl::ConnectionId connection, const repl::Message& message) override {
    connections_.send(connection, message);
  }
  [[nodiscard]] bool congested(repl::ConnectionId connection) const override {
    return connections_.congested(connection);
  }
  void close(repl::ConnectionId connection) override { connections_.close(connection); }
  void ask_sentinels(topology::Request request) override { send_to_sentinels(std::move(request)); }
  void request_step() override { request_turn(); }
  void set_role(repl::Role role) override;
  void hold_commands(bool on) override;
  repl::Offset write_marker(const repl::Epoch& epoch) override;
  Result<size_t> apply(std::string_view bytes) override {
    return replayer_.apply_faithfully(bytes);
  }
  [[nodiscard]] bool has_own_writes() const override { return engine_.units().has_own_writes; }
  void adopt_own_writes() override;
  [[nodiscard]] repl::LogState log_state() const override;
  void sync_log() override { persistence_.request_sync(); }
  void retain(std::optional<repl::Offset> offset) override { files_.retain(offset); }
  Status spill(repl::Offset offset, std::string_view bytes) override {
    return files_.spill(offset, bytes);
  }
  Result<std::string_view> read_stream(repl::Offset offset, size_t limit) override {
    return files_.read_stream(offset, limit);
  }
  void make_snapshot() override;
  Result<std::string_view> read_snapshot(uint64_t at, size_t limit) override {
    return files_.read_snapshot(at, limit);
  }
  void drop_snapshot() override { files_.drop_snapshot(); }
  Status store_snapshot(uint64_t at, std::string_view bytes) override {
    return files_.store_snapshot(at, bytes);
  }
  void discard_stored_snapshot() override { files_.discard_stored_snapshot(); }
  void install_snapshot(repl::Offset offset) override;

  void on_connected() override;
  void on_foreign_primary() override;
  std::optional<size_t> on_input(repl::ConnectionId connection, std::string_view input) override;
  void on_drained() override { request_turn(); }
  void on_closed(repl::ConnectionId connection, std::string_view cause) override;

  [[nodiscard]] repl::History& history() { return core_ ? core_->history() : recovered_history_; }
  void request_turn() { engine_.host().request_turn(); }
  void expire_own_writes();
  void wake_at(Instant time, Instant now);

  io::Loop& loop_;
  io::Tasks tasks_{loop_};
  Engine& engine_;
  Persistence& persistence_;
  const audit::Copy& copy_;
  Replayer replayer_{engine_};
  OwnWrites own_writes_{engine_};
  io::Timer own_writes_timer_{loop_};
  PeerConnections connections_{loop_, engine_.settings(), *this};
  SyncFiles files_{loop_, engine_, persistence_};
  repl::History recovered_history_;
  std::optional<repl::Replicator> core_;

  bool primary_is_foreign_ = false;
  std::unique_ptr<RedisFollower> redis_follower_;
  io::Timer timer_{loop_};
  Instant timer_due_ = Instant::max();
  std::function<void()> on_left_;
};

}  // namespace picket::node
