#pragma once

#include <map>
#include <memory>

#include "common/io/loop.hpp"
#include "common/io/socket.hpp"
#include "common/settings/settings.hpp"
#include "node/replication/host.hpp"

namespace picket::node {

/// Writes the AUTH with which one node logs in at another. Returns false if there is no password.
bool write_peer_login(const Settings& settings, Buffer& out);

/// The sockets of a node's replication connections, and the RESP handshake that opens the one to
/// its primary. Keyspace thread only.
class PeerConnections {
 public:
  class Observer {
   public:
    virtual void on_connected() = 0;
    /// The address that was dialled answers as a Redis does, not as a Picket node.
    virtual void on_foreign_primary() = 0;
    /// Returns how much of `input` it has used, or nothing if it cannot take any just now.
    virtual std::optional<size_t> on_input(repl::ConnectionId connection,
                                           std::string_view input) = 0;
    virtual void on_drained() = 0;
    virtual void on_closed(repl::ConnectionId connection, std::string_view cause) = 0;

   protected:
    ~Observer() = default;
  };

  PeerConnections(io::Loop& loop, const Settings& settings, Observer& observer);
  ~PeerConnections();

  void dial(const Address& address);
  repl::ConnectionId adopt(io::Socket socket);
  void send(repl::ConnectionId connection, const repl::Message& message);
  void close(repl::ConnectionId connection);
  /// Offers again the input of kUpstream that the observer could not take.
  void retry_input();

  [[nodiscard]] bool congested(repl::ConnectionId connection) const;
  [[nodiscard]] std::string remote_host(repl::ConnectionId connection) const;

  uint64_t input_bytes = 0;
  uint64_t output_bytes = 0;

 private:
  class Peer;

  void greet(io::Socket socket);

  const Settings& settings_;
  Observer& observer_;
  io::Dialer dialer_;
  std::map<repl::ConnectionId, std::unique_ptr<Peer>> connections_;
  repl::ConnectionId last_id_ = repl::kUpstream;
  bool input_waits_ = false;
};

}  // namespace picket::node
