#pragma once

#include <functional>
#include <list>
#include <memory>

#include "common/runtime/listener.hpp"
#include "common/runtime/tls/session.hpp"

namespace picket::runtime::tls {

/// Turns a new connection into an encrypted one that was never started. Destroying it closes the
/// connection; `done` may do so. The loop's thread.
class Handshake final : private Socket::Handler {
 public:
  using Done = std::function<void(Result<Socket>)>;

  static constexpr Duration kPatience = 10s;
  static constexpr size_t kMaxBytes = 256 * 1024;

  Handshake(EventLoop& loop, Socket socket, std::unique_ptr<Session> session, Done done);

 private:
  void on_input() override;
  void on_drained() override { on_input(); }
  void on_closed(std::string_view cause) override;
  void end_soon(std::string problem);

  Socket socket_;
  std::unique_ptr<Session> session_;
  Done done_;
  Timer timer_;
  size_t received_ = 0;
  bool ending_ = false;
};

/// Wraps a Listener's callback, so that it is given only the connections that complete a handshake.
/// Beyond kMaxHandshakes at a time, the oldest is dropped.
inline constexpr size_t kMaxHandshakes = 1024;
Listener::OnAccept after_handshake(EventLoop& loop, bool checks_client,
                                   Listener::OnAccept on_accept);

}  // namespace picket::runtime::tls
