#pragma once

#include <map>

#include "tests/sim/clients/traffic.hpp"

namespace picket::sim {

/// A client that asks nodes and proxies for more than their budgets allow, and stores nothing. It
/// reports a server whose clients hold more than `maxmemory-clients`, or that closes another client
/// for that. The others' histories and progress are checked as ever.
class Glutton {
 public:
  static constexpr size_t kRequests = 40;
  static constexpr size_t kBytesEach = 3000;

  enum class Course : uint8_t {
    LargeReads,   ///< A proxy paces these.
    LargeWrites,  ///< Their replies are stored, and fill a link.
    Unread,       ///< Large reads, whose replies it does not take.
    Hoard,        ///< A transaction that never ends.
  };

  /// It acts by itself if the cluster has Features::glutton and clients.
  Glutton(Site& site, Traffic& traffic, std::deque<Node>& nodes, std::deque<Proxy>& proxies);

  /// Sends a whole course at once, on a new connection.
  Caller& order(Course course, const Process& server, const Group& group);
  void check_budgets();

  /// The large replies that it has had.
  size_t served = 0;

 private:
  void act();
  void check_budget(Process& server, const std::function<size_t()>& held, size_t evictions);

  Site& site_;
  World& world_;
  Traffic& traffic_;
  std::deque<Node>& nodes_;
  std::deque<Proxy>& proxies_;
  /// By port.
  std::map<uint16_t, size_t> visits_;
};

}  // namespace picket::sim
