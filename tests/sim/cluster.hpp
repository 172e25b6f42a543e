#pragma once

#include "sentinel/core/sentinel.hpp"
#include "tests/sim/node.hpp"

namespace picket::sim {

/// The shipped sentinel on a simulated machine. A crash loses the save that was under way.
struct Sentinel : Process {
  topology::SentinelState disk;
  std::optional<sentinel::Sentinel> core;
  topology::TopologyPtr watched;  ///< What a watcher makes of all that this run has published.
  Instant tick_at = Instant::max();
  /// The real processor time that `core` has used, if Config::timed. It affects nothing.
  Duration busy{};
};

/// Some shards, three sentinels, and clients that write and read at every node, with the promises
/// checked at each reply.
class Cluster {
 public:
  static constexpr size_t kKeysPerShard = 2;

  struct Config {
    uint64_t seed = 1;
    size_t shards = 1;
    size_t replicas = 1;
    bool log = true;
    bool always_fsync = false;
    bool gated = true;
    size_t backlog_size = 1024;
    Duration down_after = 300ms;
    bool clients = true;
    bool timed = false;
  };

  /// Starts everything, in no particular order.
  explicit Cluster(const Config& chosen);
  ~Cluster();

  void start(Sentinel& sentinel);
  /// Ends every fault and starts what is down. Returns whether, in good time, every node is in sync
  /// again, no move is left, and every key takes writes.
  [[nodiscard]] bool settle();
  /// Whether every process is up, every node is in sync, and no move is left.
  [[nodiscard]] bool is_whole();
  /// Returns whether a new write to every key is acknowledged within `patience`.
  [[nodiscard]] bool makes_progress(Duration patience);
  /// Sends an operator's request, which may be lost.
  void request(topology::Request request);

  /// The latest commit.
  [[nodiscard]] const topology::Topology& committed() const { return *commits_.rbegin()->second; }
  [[nodiscard]] const auto& commits() const { return commits_; }
  [[nodiscard]] const topology::Shard& shard(size_t index = 0) const {
    return committed().shards[index];
  }
  [[nodiscard]] Node& primary(size_t shard = 0);
  /// Some node of the shard other than its primary.
  [[nodiscard]] Node& replica(size_t shard = 0);
  [[nodiscard]] std::vector<Process*> processes();
  [[nodiscard]] size_t key_count() const { return config.shards * kKeysPerShard; }
  /// The slots from one key's to another's.
  [[nodiscard]] topology::Holdings slots_of(Key first, Key last) const;
  [[nodiscard]] bool is_among(Key key, const topology::Holdings& holdings) const;

  // For the nodes.

  [[nodiscard]] static std::string shard_name(size_t index);
  [[nodiscard]] repl::Options node_options() const;
  [[nodiscard]] Node* node_at(const Address& address);
  void call(const Process& from, topology::Request request);
  /// The node's machine has closed the connections of its process.
  void hang_up(const Node& node);
  /// A snapshot is about to replace the node's data.
  void check_overwrite(const Node& node, std::string_view snapshot);

  const Config config;
  World world;
  Promises promises;
  std::deque<Sentinel> sentinels;
  std::deque<Node> nodes;
  /// If set, it is shown each message to or from a sentinel, and how many receive it.
  std::function<void(const topology::Message&, size_t copies)> on_control_message;

 private:
  using Event = FunctionRef<sentinel::Sentinel::Effects(sentinel::Sentinel& core, Instant now)>;

  void show(const topology::Message& message, size_t copies = 1) const;
  void drive(Sentinel& sentinel, Event event);
  void perform(Sentinel& sentinel, const sentinel::Sentinel::Effects& effects);
  void send(Sentinel& from, const Address& to, const topology::Message& message);
  void refuse(const Process& from, Sentinel& to);
  void announce(Sentinel& from, const sentinel::Sentinel::Effects& effects);
  void publish(const Sentinel& from, const topology::TopologyPtr& topology);
  void repeat_topologies();
  void run_clients();

  std::vector<uint16_t> slots_;  ///< By key.
  std::map<uint64_t, topology::TopologyPtr> commits_;
  Process operator_{.port = UINT16_MAX, .up = true};
};

/// Puts a cluster through rounds of random faults. Returns what went wrong, or nothing.
std::string run_faults(Cluster& cluster);
/// The shape of cluster that a seed stands for.
Cluster::Config config_for(uint64_t seed);

}  // namespace picket::sim
