#pragma once

#include <deque>
#include <map>
#include <memory>

#include "node/core/placement/view.hpp"
#include "node/core/replication/replication.hpp"

namespace picket::node {

/// Carries PUBLISH to every other node of the cluster and SPUBLISH to those of the shard, over
/// connections made at the first message. Outside a cluster, messages ride the replication stream.
/// Delivery is in order and at most once. Keyspace thread only.
/// Invariant: a message leaves only after the writes before it have passed the gate. If their
/// epoch ends first it is dropped, as they may be lost.
class MessageBus {
 public:
  /// The most that waits for the gate, and for each node. Messages beyond it are dropped.
  static constexpr size_t kMaxWaitingBytes = 32 << 20;

  MessageBus(io::Loop& loop, Engine& engine, const Replication& replication,
             const ClusterView& view);
  ~MessageBus();

  void end_turn();
  void on_topology();

 private:
  class Route;

  struct Message {
    ChannelKind kind;
    std::string channel;
    std::string text;
    uint64_t epoch = 0;
    std::optional<repl::Offset> after;  ///< Known once its unit has ended.
  };

  void forward(ChannelKind kind, std::string_view channel, std::string_view text);
  void send(const Message& message);
  Status receive(Context& ctx, Args args);

  io::Loop& loop_;
  Engine& engine_;
  const Replication& replication_;
  const ClusterView& view_;
  std::deque<Message> held_;
  size_t held_bytes_ = 0;
  /// By incarnation too: a node that restarts may take its name to another IP address, and leave
  /// the old connection silent.
  std::map<std::pair<topology::Member, Address>, std::unique_ptr<Route>> routes_;
};

}  // namespace picket::node
