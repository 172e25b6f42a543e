#pragma once

#include <functional>
#include <memory>
#include <string>

#include "common/control/shared_secret.hpp"
#include "common/runtime/event_loop.hpp"
#include "common/topology/messages.hpp"

namespace picket::control {

/// The thread that waits on gRPC for the Connections of one loop. It must outlive them.
class Connector {
 public:
  Connector(runtime::EventLoop& loop, SharedSecret secret);
  ~Connector();

 private:
  friend class Connection;
  struct State;
  std::unique_ptr<State> state_;
};

/// A gRPC stream of messages to another process. Whenever it breaks it is dialled again, with a
/// fresh look-up of the name.
///
/// Used on one EventLoop, where its callbacks run: never inside one of its methods, and never after
/// its destruction.
class Connection {
 public:
  struct Failure {
    std::string cause;
    /// The peer's host closed or refused the connection, as opposed to not answering.
    bool refused = false;
  };
  struct Handlers {
    std::function<void()> on_open;
    std::function<void(topology::Message)> on_message;
    std::function<void(const Failure&)> on_failure;  ///< For a break, and each failed attempt.
  };

  /// `address` names the peer's RESP port.
  Connection(Connector& connector, const Address& address, Handlers handlers);
  ~Connection();

  /// Between two attempts to connect, the message is dropped.
  void send(const topology::Message& message);
  /// Abandons the stream or the pause between attempts, and connects anew.
  void redial();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace picket::control
