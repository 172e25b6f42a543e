#pragma once

#include "sentinel/core/sentinel.hpp"
#include "tests/sim/config.hpp"
#include "tests/sim/machine/world.hpp"

namespace picket::sim {

class Watcher;

/// The shipped sentinel on a simulated machine. A crash loses the save that was under way.
struct Sentinel : Process {
  topology::SentinelState disk;
  std::optional<sentinel::Sentinel> core;
  topology::TopologyPtr watched;  ///< What a watcher makes of all that this run has published.
  Instant tick_at = Instant::max();
  /// The real processor time that `core` has used, if Config::timed. It affects nothing.
  Duration busy{};
};

std::string shard_name(size_t index);
/// What the sentinels found a cluster of this many shards with.
std::vector<std::string> shard_names(size_t count);

/// Three sentinels, and the control messages to and from them. It checks that they agree.
class Quorum {
 public:
  /// Starts them, in no particular order.
  Quorum(World& world, const Config& config);

  void start(Sentinel& sentinel);
  /// Whether all are up and have a vote.
  [[nodiscard]] bool is_whole() const;

  /// The latest commit; null before the first.
  [[nodiscard]] topology::TopologyPtr latest() const {
    return commits_.empty() ? nullptr : commits_.rbegin()->second;
  }
  [[nodiscard]] std::vector<Address> addresses() const;

  /// Sends a request once, to any sentinel. It may be lost.
  void call(const Process& from, const topology::Call& call);
  /// From now on `watcher` speaks for the process. Null means that it has closed its connections.
  void connect(Process& process, Watcher* watcher);

  std::deque<Sentinel> sentinels;
  /// If set, it is shown each message to or from a sentinel, and how many receive it.
  std::function<void(const topology::Message&, size_t copies)> on_message;

 private:
  using Event = FunctionRef<sentinel::Sentinel::Effects(sentinel::Sentinel& core, Instant now)>;

  /// A node or a proxy.
  struct Member {
    Process* process = nullptr;
    Watcher* watcher = nullptr;
  };

  void show(const topology::Message& message, size_t copies = 1) const;
  void drive(Sentinel& sentinel, Event event);
  void perform(Sentinel& sentinel, const sentinel::Sentinel::Effects& effects);
  void send(Sentinel& from, const Address& to, const topology::Message& message);
  void ping(Sentinel& from, const Member& member);
  void answer(const Sentinel& from, uint16_t port, const topology::Answer& answer);
  void refuse(const Process& from, Sentinel& to);
  void announce(Sentinel& from, const sentinel::Sentinel::Effects& effects);
  void publish(const Sentinel& from, const topology::TopologyPtr& topology);
  void repeat_topologies();

  World& world_;
  const Config& config_;
  std::map<uint16_t, Member> members_;
  std::map<uint64_t, topology::TopologyPtr> commits_;
};

}  // namespace picket::sim
