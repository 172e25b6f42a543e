#pragma once

#include <functional>
#include <memory>
#include <set>
#include <unordered_map>
#include <vector>

#include "common/frontend/client_memory.hpp"
#include "common/io/loop.hpp"
#include "common/io/socket.hpp"
#include "node/engine/engine.hpp"
#include "node/replication/gate.hpp"

namespace picket::node {

class Connection;

/// Owns the client connections, and releases their output. Keyspace thread only.
class Clients {
 public:
  /// `gate` tells, whenever it is asked, what may leave the node.
  Clients(io::Loop& loop, Engine& engine, std::function<repl::Gate()> gate);
  ~Clients();

  /// Beyond `maxclients`, a node of a cluster takes the connection on probation, since it may be
  /// one of the cluster's own.
  void accept(io::Socket socket);

  /// The first half of a turn's end: gives all new output a ticket.
  void issue_tickets();
  /// The second half: sends what the gate passes, and ends the connections that are over.
  void release();
  /// Goes on with the links that have more to do. Right after release(), no reply waits for that.
  void serve_next_shares();
  void close_all();

  struct Traffic {
    uint64_t accepted = 0;
    uint64_t rejected = 0;
    uint64_t input_bytes = 0;
    uint64_t output_bytes = 0;
    /// Counts serving a connection, and the end of a turn.
    uint64_t cycles = 0;
  };
  Traffic traffic;

 private:
  friend class Connection;

  [[nodiscard]] Engine& engine() const { return engine_; }
  [[nodiscard]] const Settings& settings() const { return engine_.settings(); }
  [[nodiscard]] repl::Gate gate() const { return gate_(); }
  [[nodiscard]] bool stream_has_news() const { return !engine_.stream().pending().empty(); }
  [[nodiscard]] bool holds_too_much() const { return held_bytes_ >= settings().held_output_limit; }
  [[nodiscard]] bool is_over_budget() const {
    return memory_.exceeds(frontend::client_budget(settings()));
  }
  void count_held(int64_t bytes) { held_bytes_ += bytes; }
  [[nodiscard]] repl::Ticket ticket_for(uint64_t mark, uint64_t epoch) const;
  /// Has the connection looked at when this turn ends, and at each later one while it waits.
  void list(Connection& connection);
  void serve_soon(Connection& connection);
  void serve(uint64_t id);

  void check_timeouts();

  io::Loop& loop_;
  Engine& engine_;
  std::function<repl::Gate()> gate_;
  io::Tasks tasks_{loop_};
  io::Timer timeouts_;
  size_t held_bytes_ = 0;
  frontend::ClientMemory memory_;
  /// The ids of the connections on probation, so the oldest comes first.
  std::set<uint64_t> on_probation_;
  std::vector<Connection*> listed_;
  std::vector<Connection*> releasing_;
  std::vector<uint64_t> next_links_;
  std::unordered_map<uint64_t, std::unique_ptr<Connection>> connections_;
};

}  // namespace picket::node
