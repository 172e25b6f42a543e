#pragma once

#include <map>

#include "node/txn/station.hpp"

namespace picket::node::txn {

/// Keeps a place in the lines of this shard's keys for each command that blocks across shards. It
/// takes nothing: it tells the command's home when its turn has come.
///
/// Invariant: those behind it in a line wait until it has had its turn, or until that is overdue.
class Lookouts {
 public:
  explicit Lookouts(Station& station) : station_(station) {}
  ~Lookouts();

  void on(ChannelId from, const Await& await);
  void on(ChannelId from, const Rest& rest);
  void on_closed(ChannelId channel);
  /// Ends the waits for keys that have moved.
  void follow_layout();
  void end_overdue_turns();
  [[nodiscard]] bool is_idle() const { return waits_.empty(); }

 private:
  using Name = std::pair<ChannelId, uint64_t>;

  [[nodiscard]] bool owns(int db, Args keys) const;
  void remove(const Name& name);

  Station& station_;
  Waiters& waiters_ = station_.engine.waiters();
  std::map<Name, WaitId> waits_;
  /// When each turn is overdue.
  std::map<Name, Instant> turns_;
};

}  // namespace picket::node::txn
