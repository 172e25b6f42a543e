#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/control/shared_secret.hpp"
#include "common/runtime/event_loop.hpp"
#include "common/topology/requests.hpp"

namespace picket::control {

/// How a node, a proxy or an admin command talks to the sentinels. It follows all of them, in any
/// start order, and reconnects by itself. Used on one loop, where every callback runs: never inside
/// one of these methods, and never after destruction. Do not destroy it from its own callback.
class Client {
 public:
  struct Options {
    std::vector<Address> sentinels;
    /// Sentinels of any other cluster are ignored. If empty, the first one heard of is taken.
    std::string cluster_id;
    SharedSecret secret;  ///< Must equal the sentinels'.
  };
  using OnTopology = std::function<void(const topology::TopologyPtr&)>;
  using OnReply = std::function<void(const topology::Reply&)>;

  static constexpr Duration kForever = Duration::max();

  /// `on_topology` gets committed, valid documents in rising order of version; it may skip some.
  Client(runtime::EventLoop& loop, Options options, OnTopology on_topology);
  ~Client();

  /// The latest document, or null before the first.
  [[nodiscard]] const topology::TopologyPtr& topology() const;

  /// Repeats `request` until the leader answers or `patience` ends. The reply's topology goes to
  /// `on_topology` first. Callers bound the number of open requests.
  void send(topology::Request request, OnReply done = {}, Duration patience = kForever);

  /// Sends a RegisterNode or a RegisterProxy, and again whenever the topology lacks the process.
  /// `done` gets each answer; a refusal is logged and tried again later. A second call replaces it.
  void enroll(topology::Request registration, OnReply done = {});

  /// Why each sentinel is out of reach, for an error message. Empty if all are connected.
  [[nodiscard]] std::string connection_problems() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace picket::control
