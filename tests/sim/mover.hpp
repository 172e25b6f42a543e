#pragma once

#include <optional>

#include "node/migration/protocol.hpp"
#include "tests/sim/store.hpp"

namespace picket::sim {

class Cluster;
class Node;

/// A simulated node's share of moves, for one life of its process. It stands in for the server's
/// Migration, and leaves the same decisions to node/migration/protocol.hpp.
class Mover {
 public:
  Mover(Cluster& cluster, Node& node, Store& store);

  void end_turn(const topology::TopologyPtr& topology, const topology::Shard& shard, bool primary,
                const repl::Gate& replicated);
  /// Whether commands on the key have to wait.
  [[nodiscard]] bool holds(Key key) const;
  [[nodiscard]] bool has_leftovers() const;

 private:
  /// Runs at the source with the target's answer.
  using Answer = std::function<void(bool ok)>;
  /// Runs at the target.
  using Command = std::function<void(Mover& target, const Answer& answer)>;

  struct Departure {
    node::migration::Sending sending;
    Node* target = nullptr;
    std::map<Key, Value> sent;
    /// When the one request that is under way was sent.
    std::optional<Duration> awaiting_since;
    /// Repeated until the topology shows that the attempt is over.
    std::optional<topology::Request> request;
  };
  struct Arrival {
    topology::Attempt attempt;
    node::migration::Receiving receiving;
    std::set<Key> received;
    Answer answer_end;
  };

  void follow_attempt();
  void sweep();
  void keep_turning();

  void step_departure(const repl::Gate& replicated);
  void send_changes();
  void call_target(const Command& command);
  void on_answer(bool ok);
  void abandon();
  void ask(topology::Request request);

  bool begin_import(uint64_t attempt);
  void import(uint64_t attempt, const std::map<Key, Value>& changes, bool last,
              const Answer& answer);

  Cluster& cluster_;
  World& world_;
  Node& node_;
  Store& store_;
  topology::TopologyPtr topology_;
  node::migration::Duties duties_;
  std::optional<Departure> departure_;
  std::optional<Arrival> arrival_;
  topology::Holdings leftovers_;
  bool timer_set_ = false;
};

}  // namespace picket::sim
