#pragma once

#include "common/frontend/client_memory.hpp"
#include "common/frontend/limits.hpp"
#include "common/io/socket.hpp"
#include "node/core/clients/output_queue.hpp"
#include "node/engine/request_batch.hpp"
#include "node/engine/session.hpp"

namespace picket::node {

class Clients;

/// One client's socket and session: it reads requests, has the engine run them, and holds each
/// stretch of output until the gate passes its ticket. Keyspace thread only.
///
/// Invariant: no byte is sent that tells of a write which a failover could still lose.
class Connection final : private io::Socket::Handler, private Transport {
 public:
  Connection(Clients& clients, io::Socket socket);
  ~Connection();

  /// Gives the output written since the last call a ticket.
  void take_ticket();
  /// Sends the output that `gate` passes. Returns false once the connection is over.
  [[nodiscard]] bool release(const repl::Gate& gate);
  /// Whether it needs release() again when the gate moves.
  [[nodiscard]] bool is_waiting() const { return !held_.empty(); }
  /// Whether a command has run whose outcome the client has not been told.
  [[nodiscard]] bool has_unreleased_output() const {
    return is_waiting() || session_.dependency > 0;
  }

  /// Goes on with requests that were read but had to wait.
  void serve();
  /// Closes the connection if it has been idle, or over its soft output limit, for too long.
  void check_timeouts(Instant now);
  void close(bool after_output) override;

  /// Closes the connection after an Error.
  void enforce(const Status& within_limit);

  [[nodiscard]] uint64_t id() const { return session_.id; }
  [[nodiscard]] const frontend::ClientMemory::Account& account() const { return account_; }

 private:
  friend class Clients;

  /// A link's part of one turn.
  struct Share {
    uint64_t output_end = 0;
    Instant ends = Instant::max();
    bool is_spent = false;
  };

  void on_input() override { serve(); }
  void on_drained() override;
  void on_closed(std::string_view cause) override;

  [[nodiscard]] Facts facts() const override;
  void on_output() override;
  void on_resumed() override;
  void give_away(NewOwner owner) override;

  [[nodiscard]] bool can_execute() const;
  [[nodiscard]] size_t unsent_output_limit() const;
  /// Runs one batch of requests. Returns whether there may be another.
  bool execute_batch(Share& share);
  void send_passed(const repl::Gate& gate);
  void update_account();
  /// Whether it is outside `maxmemory-clients`, as the cluster's own connections are.
  [[nodiscard]] bool is_spared() const;

  /// A link carries many clients' requests, so no limit may close it: its tap refuses the one
  /// request, and the proxy bounds what it sends.
  [[nodiscard]] bool is_link() const { return session_.tap != nullptr; }
  void execute_on_probation(const Request& request);
  void end_probation();
  /// Refuses a connection that is on probation.
  void turn_away();

  Clients& clients_;
  io::Socket socket_;
  Session session_;
  frontend::Limits limits_;
  frontend::ClientMemory::Account account_;
  RequestBatch batch_;
  OutputQueue held_;
  NewOwner new_owner_;
  /// It came beyond `maxclients`, and has yet to show that it is one of the cluster's own.
  bool on_probation_ = false;
  bool throttled_ = false;
  bool sends_before_closing_ = true;
  bool peer_closed_ = false;
  /// Whether Clients will look at it at the end of the turn.
  bool listed_ = false;
};

}  // namespace picket::node
