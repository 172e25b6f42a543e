#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/base/result.hpp"
#include "common/control/shared_secret.hpp"
#include "common/runtime/event_loop.hpp"
#include "common/topology/messages.hpp"

namespace picket::control {

/// For Server::Handlers::admit. Without a secret, protected mode lets only loopback in.
Status check_protected_mode(bool protected_mode, const std::string& secret, const std::string& ip);

/// Accepts other processes' Connections on the control port.
///
/// Used on one EventLoop, where its callbacks run: never inside one of its methods, and never after
/// its destruction.
class Server {
 public:
  using CallerId = uint64_t;  ///< Never 0, and never used twice.

  struct Options {
    std::vector<std::string> bind;  ///< As for runtime::Listener.
    uint16_t port = 0;              ///< The RESP port.
    SharedSecret secret;
  };
  struct Handlers {
    /// May refuse a caller, by its IP address.
    std::function<Status(const std::string& ip)> admit;
    std::function<void(CallerId, topology::Message)> on_message;
    std::function<void(CallerId)> on_closed;
  };

  static Result<std::unique_ptr<Server>> open(runtime::EventLoop& loop, const Options& options,
                                              Handlers handlers);
  ~Server();

  /// Does nothing if the caller has gone.
  void send(CallerId caller, const topology::Message& message);
  [[nodiscard]] std::string ip_of(CallerId caller) const;

 private:
  class State;
  explicit Server(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace picket::control
