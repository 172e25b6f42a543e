#pragma once

#include "sentinel/core/sentinel.hpp"
#include "tests/sim/node.hpp"

namespace picket::sim {

/// The shipped sentinel on a simulated machine. A crash loses the save that was under way.
struct Sentinel : Process {
  topology::SentinelState disk;
  std::optional<sentinel::Sentinel> core;
  Instant tick_at = Instant::max();
};

/// One shard, three sentinels and clients that write and read at every node, with the promises
/// checked at each reply.
class Cluster {
 public:
  static constexpr const char* kShard = "shard0";
  static constexpr Duration kDownAfter = 300ms;

  struct Config {
    uint64_t seed = 1;
    int replicas = 1;
    bool log = true;
    bool always_fsync = false;
    bool gated = true;
    size_t backlog_size = 1024;
  };

  /// Starts everything, in no particular order.
  explicit Cluster(const Config& chosen);
  ~Cluster();

  void start(Sentinel& sentinel);
  /// Ends every fault and starts what is down. Returns whether, in good time, every node is in sync
  /// again and writes are acknowledged.
  [[nodiscard]] bool settle();
  /// Returns whether a new write is acknowledged within `patience`.
  [[nodiscard]] bool makes_progress(Duration patience);
  void request_failover();

  /// The latest commit.
  [[nodiscard]] const topology::Shard& shard() const { return *committed_->shard(kShard); }
  [[nodiscard]] Node& primary();
  /// Some node other than the primary.
  [[nodiscard]] Node& replica();
  [[nodiscard]] std::vector<Process*> processes();
  /// The longest stream that a reply has revealed.
  [[nodiscard]] const std::string& acknowledged() const { return acknowledged_; }
  /// The first broken promise, or nothing.
  [[nodiscard]] const std::string& violation() const { return violation_; }

  // For the nodes.

  [[nodiscard]] repl::Options node_options() const;
  [[nodiscard]] Node* node_at(const Address& address);
  uint64_t next_value() { return ++last_value_; }
  void call(Node& from, topology::Request request);
  /// `must_reveal` is the length of acknowledged() when the command ran.
  void check_reply(const Node& node, std::string_view revealed, size_t must_reveal);
  /// A snapshot is about to replace the node's data.
  void check_overwrite(const Node& node, std::string_view snapshot);

  const Config config;
  World world;
  std::deque<Sentinel> sentinels;
  std::deque<Node> nodes;

 private:
  void perform(Sentinel& sentinel, const sentinel::Sentinel::Effects& effects);
  void send(Sentinel& from, const Address& to, const topology::Message& message);
  void publish(const Sentinel& from, const topology::TopologyPtr& topology);
  void repeat_topologies();
  void run_clients();
  [[nodiscard]] bool is_whole();
  void report(std::string_view problem);

  std::map<uint64_t, topology::TopologyPtr> commits_;
  topology::TopologyPtr committed_;
  std::string acknowledged_;
  std::string violation_;
  uint64_t last_value_ = 0;
};

/// Puts a cluster through rounds of random faults. Returns what went wrong, or nothing.
std::string run_faults(Cluster& cluster);
/// The shape of cluster that a seed stands for.
Cluster::Config config_for(uint64_t seed);

}  // namespace picket::sim
