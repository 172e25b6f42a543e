#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>

#include "sentinel/core/sentinel.hpp"

namespace picket::sentinel::test {

using namespace topology;

/// Sentinels on a seeded network, with nodes that only answer heartbeats. Every commit is checked
/// against all others: a version has one content, and a shard never goes back.
class World {
 public:
  struct Machine {
    SentinelState disk;
    std::vector<Address> peers;
    LevelOffer offer;  ///< From its next start.
    std::optional<Sentinel> core;
    uint64_t run = 0;
    bool cut_off = false;
    std::vector<std::string> events;
  };
  struct Node {
    Report report;
    enum { Up, Killed, Frozen } state = Up;
  };

  /// Starts nothing.
  explicit World(uint64_t seed = 1, int size = 3);
  /// Three sentinels, and the shard "s" with primary "a" and the given replicas in sync.
  static void form(World& world, const std::vector<std::string>& replicas = {"b"});

  static Address sentinel_address(int index) {
    return {"sentinel", static_cast<uint16_t>(index + 1)};
  }
  static Address node_address(const std::string& name) { return {name, 6379}; }

  void start(int index);
  void kill(int index);
  void wipe(int index);

  /// Starts the next incarnation of the node at `name`, which is also its id unless one is given.
  Reply start_node(const std::string& name, RegisterNode request = {}, Report report = {});
  void kill_node(const std::string& name);
  [[nodiscard]] Member member(const std::string& name) const;

  /// Repeats the request at each sentinel in turn until there is an answer.
  Reply ask(const Request& request);
  /// Sends it once, and does not wait.
  void tell(int index, const Request& request);
  void run_for(Duration span);
  /// Returns how long it took. Fails the test after a simulated minute.
  Duration run_until(const std::function<bool()>& condition);

  [[nodiscard]] const Topology& topology() const { return *commits_.rbegin()->second; }
  [[nodiscard]] bool formed() const { return !commits_.empty(); }
  [[nodiscard]] Instant now() const { return now_; }
  [[nodiscard]] const Shard& shard() const { return topology().shards.front(); }
  [[nodiscard]] std::string primary() const { return shard().primary ? shard().primary->id : ""; }
  /// -1 if there is none that is connected.
  [[nodiscard]] int leader() const;
  [[nodiscard]] bool voters_are_the_running_sentinels() const;

  Random random;
  double loss = 0;
  Duration delay = 1ms;  ///< The longest, for a message; an fsync takes up to `fsync`.
  Duration fsync = 2ms;
  std::vector<Machine> machines;
  std::map<std::string, Node> nodes;

 private:
  using Step = std::function<Sentinel::Effects(Sentinel&)>;

  void later(Duration longest, int index, Step step);
  void perform(int index, const Sentinel::Effects& effects);
  void send(int from, const Address& to, const Message& message);
  void record(const TopologyPtr& commit);
  void refuse_everyone(const Address& address);
  void step(Instant limit);

  Instant now_{1h};
  std::multimap<Instant, std::function<void()>> agenda_;
  std::map<uint64_t, TopologyPtr> commits_;
  std::map<uint64_t, Reply> replies_;
  uint64_t last_call_ = 0;
};

}  // namespace picket::sentinel::test
