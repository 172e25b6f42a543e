#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/base/result.hpp"
#include "common/runtime/event_loop.hpp"
#include "common/topology/messages.hpp"

/// Streams of messages over gRPC. Each object is used on one EventLoop, where its callbacks run:
/// never inside one of its methods, and never after its destruction.
namespace picket::control {

/// A stream whose peer leaves this many messages unread is closed.
inline constexpr size_t kMaxQueuedMessages = 4096;
inline constexpr int kMaxMessageBytes = 16 << 20;
inline constexpr size_t kMaxCallers = 65536;

/// The thread that waits on gRPC for the Links of one loop. It must outlive them.
class Connector {
 public:
  Connector(runtime::EventLoop& loop, std::string secret);
  ~Connector();

 private:
  friend class Link;
  struct State;
  std::unique_ptr<State> state_;
};

/// A stream to another process that is dialled again, with a fresh look-up of the name, whenever it
/// breaks.
class Link {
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
  Link(Connector& connector, const Address& address, Handlers handlers);
  ~Link();

  /// Between two attempts to connect, the message is dropped.
  void send(const topology::Message& message);
  /// Abandons the stream or the pause between attempts, and connects anew.
  void redial();

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// For Server::Handlers::admit. Without a secret, protected mode lets only loopback in.
Status check_protected_mode(bool protected_mode, const std::string& secret, const std::string& ip);

/// Accepts streams on the control port.
class Server {
 public:
  using CallerId = uint64_t;  ///< Never 0, and never used twice.

  struct Options {
    std::vector<std::string> bind;  ///< As for runtime::Listener.
    uint16_t port = 0;              ///< The RESP port.
    std::string secret;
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
