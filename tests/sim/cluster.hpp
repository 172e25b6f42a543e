#pragma once

#include "tests/sim/clients/cacher.hpp"
#include "tests/sim/clients/glutton.hpp"
#include "tests/sim/clients/traffic.hpp"

namespace picket::sim {

class Backups;

/// Some shards, three sentinels, perhaps proxies, and clients, with the promises checked all along.
class Cluster : public Site {
 public:
  /// Starts everything, in no particular order. The clients begin once it has settled.
  explicit Cluster(Config chosen);
  ~Cluster() { network.dismantle(); }

  /// A node without sentinels, which no fault or check of the cluster concerns. It is not up yet.
  Node& add_lone_node();
  /// The same, but with sentinels and without a shard. It must not be promoted.
  Node& add_spare(std::string zone);

  /// Ends every fault and starts what is down. Returns whether, in good time, the cluster is whole,
  /// every client has its answer, every key takes writes and all copies are equal.
  [[nodiscard]] bool settle();
  /// The first broken promise so far, the clients' histories included. Empty if there is none.
  [[nodiscard]] std::string verdict();
  /// What keeps it from being whole: a process that is down, a node out of sync, a move, or keys
  /// that a move has left over. Empty if nothing does.
  [[nodiscard]] std::string flaw();
  /// Returns whether a new write to each group is acknowledged within `patience`, by the primaries
  /// or through `proxy`.
  [[nodiscard]] bool makes_progress(Duration patience, const Proxy* proxy = nullptr);
  /// Runs until `done`, and returns false if that takes longer than `patience`.
  [[nodiscard]] bool run_until(Duration patience, FunctionRef<bool()> done, Duration step = 1ms);

  /// Runs until the reply to one command has come. Returns it in the model's form; an error in
  /// full, and "" if there was none within `patience`.
  std::string ask(Caller& caller, const Words& command, Duration patience = 2s);
  /// The same, on a connection of its own.
  std::string ask(const Process& server, const Words& command, int db = 0, Duration patience = 2s);
  /// Cuts the processes of a zone off from all others, but not from the clients.
  void isolate(const std::string& zone, Duration span);
  /// Sends an operator's request, which may be lost.
  void request(topology::Request request);

  /// The latest commit.
  [[nodiscard]] const topology::Topology& committed() const { return *quorum.latest(); }
  [[nodiscard]] const topology::Shard& shard(size_t index = 0) const {
    return committed().shards[index];
  }
  [[nodiscard]] Node& primary(size_t shard = 0);
  /// Some node of the shard other than its primary.
  [[nodiscard]] Node& replica(size_t shard = 0);
  [[nodiscard]] size_t owner_of(const Group& group) const;
  [[nodiscard]] std::vector<Process*> processes();

  std::deque<Node> nodes;
  std::deque<Proxy> proxies;
  Traffic traffic{*this, nodes, proxies};
  Cacher cacher{*this, traffic, proxies};
  Glutton glutton{*this, traffic, nodes, proxies};
  /// Null unless run_faults() has started them.
  std::shared_ptr<Backups> backups;

 private:
  [[nodiscard]] std::string flaw_of(Node& node);
  [[nodiscard]] bool becomes_whole();
  [[nodiscard]] bool is_acknowledged(const Group& group, const Words& write, Duration deadline,
                                     const Proxy* proxy);
  void read_everything();
  void inspect_now_and_then();
  void watch_the_gates();
  void check_released_writes(size_t index);
  void compare_copies();
  void check_memory(Node& node);

  std::deque<Node> lone_nodes_;
  Process operator_{.port = UINT16_MAX, .up = true};
  bool prepared_ = false;
};

}  // namespace picket::sim
