#pragma once

#include <vector>

#include "node/replication/gate.hpp"

namespace picket::node {

/// The stretches of one connection's output that wait for the gate, each with its ticket. Positions
/// count the bytes ever written to the connection. Keyspace thread only.
///
/// Invariant: released() passes a stretch only after a gate has passed its ticket and all earlier
/// ones. So what a primary wrote never leaves once that primary's epoch is over.
class OutputQueue {
 public:
  /// The output from the end of the last stretch up to `end` waits for `ticket`.
  void hold(uint64_t end, const repl::Ticket& ticket) {
    if (end == end_) return;
    held_.push_back({ticket, end});
    end_ = end;
  }
  /// Moves released() as far as `gate` allows, and returns by how much.
  uint64_t release(const repl::Gate& gate);
  /// Whether the next stretch can never leave. Its commands ran, and may or may not survive; only a
  /// closed connection says so truthfully.
  [[nodiscard]] bool is_stranded(const repl::Gate& gate) const {
    return !held_.empty() && gate.has_outlived(held_.front().ticket);
  }

  [[nodiscard]] bool empty() const { return held_.empty(); }
  [[nodiscard]] uint64_t end() const { return end_; }
  [[nodiscard]] uint64_t released() const { return released_; }
  [[nodiscard]] uint64_t held_bytes() const { return end_ - released_; }

 private:
  struct Stretch {
    repl::Ticket ticket;
    uint64_t end = 0;
  };

  std::vector<Stretch> held_;
  uint64_t end_ = 0;
  uint64_t released_ = 0;
};

}  // namespace picket::node
