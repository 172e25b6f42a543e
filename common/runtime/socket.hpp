#pragma once

#include <memory>

#include "common/io/socket.hpp"
#include "common/runtime/event_loop.hpp"

namespace picket::runtime {

namespace tls {
class Session;
}

/// The cause that a handler is given when the peer sends no more, but may still read.
inline constexpr std::string_view kClosedByPeer = "closed by the peer";

/// A connection on an EventLoop, plain or encrypted. Over a Unix socket both its addresses are the
/// absolute path, with port 0. It adds no state to its base, so it may be moved into one.
class Socket : public io::Socket {
 public:
  struct State;
  explicit Socket(std::shared_ptr<State> state);

  /// Hands a socket that was never started to another loop, on whose thread it is then used.
  void move_to(EventLoop& loop);

  /// Gives up the descriptor of a plain socket that was never started.
  [[nodiscard]] int release();
  /// From now on everything passes through `session`, whose handshake is complete, and the socket
  /// is as if it had never been started. It must be paused, with nothing to read or send.
  void encrypt(std::unique_ptr<tls::Session> session);

 private:
  [[nodiscard]] State& state() const;
};

/// `tcp-keepalive`, for the connections that the process makes or accepts from now on. Any thread.
void set_keepalive(std::chrono::seconds idle);

}  // namespace picket::runtime
