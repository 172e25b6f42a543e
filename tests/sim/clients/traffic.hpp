#pragma once

#include <list>

#include "tests/sim/clients/recorder.hpp"
#include "tests/sim/clients/scanner.hpp"
#include "tests/sim/processes/node.hpp"
#include "tests/sim/processes/proxy.hpp"

namespace picket::sim {

/// All clients. They are on one machine, which reaches every node and proxy whatever else is cut,
/// and they ask each node that takes itself for a primary, rightly or not. No slow reply holds the
/// others up.
class Traffic {
 public:
  /// The first groups are those of the first shard, then of the next, and so on.
  static constexpr size_t kGroupsPerShard = 2;

  /// It starts at rest.
  Traffic(Site& site, std::deque<Node>& nodes, std::deque<Proxy>& proxies);

  void set_resting(bool resting) { resting_ = resting; }
  [[nodiscard]] bool is_resting() const { return resting_; }
  /// A client that waits for a node or a proxy that is there to answer; or null.
  [[nodiscard]] const Caller* waiting() const;
  /// Commands that must have worked before it first wakes up.
  [[nodiscard]] std::vector<Words> preparation() const;
  /// A new connection, which stays until it is hung up.
  Caller& dial(uint16_t port, int db = 0);
  /// Fails unless every history is linearizable.
  Status check_histories() const;

  std::deque<Group> groups;
  Recorder recorder;

 private:
  Group& add_group(int db, uint16_t near_slot);
  void add_spread_group();
  void tick();
  void act();
  /// A connection with nothing to wait for, if there is one. It dials the next in advance.
  Caller* idle_caller(uint16_t port, int db);
  Group& group_for(const Node* node);
  void read(Caller& caller, Group& group);
  void write(Caller& caller, Group& group);
  void write_under_watch(Caller& caller, Group& group);
  void do_something_else(Caller& caller, Group& group);
  std::pair<Recorder::Form, std::vector<Words>> compose(const Group& group, bool writes);
  void read_at_rivals(const Operation& write, Group& group);

  Site& site_;
  World& world_;
  const Features& features_;
  std::deque<Node>& nodes_;
  std::deque<Proxy>& proxies_;
  Process machine_{.port = 60'000, .up = true};
  Commands commands_;
  std::optional<Scanner> scanner_;
  std::list<Caller> pool_;
  std::list<Caller> lent_;
  bool resting_ = true;
};

}  // namespace picket::sim
