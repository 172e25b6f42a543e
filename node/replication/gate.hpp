#pragma once

#include "common/base/time.hpp"
#include "node/replication/lease_demand.hpp"

namespace picket::node::repl {

/// What some output depends on.
struct Ticket {
  Offset offset = 0;   ///< The end of the last write that the output may reveal.
  Instant time;        ///< Read after the commands were executed.
  uint64_t epoch = 0;  ///< In which they ran on a cluster's primary; otherwise 0.
};

/// Decides when output may leave a node. Keyspace thread only.
/// Invariant: a ticket passes only if its offset survives any failover, and no successor had
/// answered a client by its time. A new gate passes nothing.
struct Gate {
  Offset released = 0;
  Instant valid_until = Instant::min();
  uint64_t epoch = 0;  ///< In which this node is a cluster's primary; otherwise 0.
  LeaseDemand* demand = nullptr;

  static constexpr Gate open() { return {UINT64_MAX, Instant::max()}; }

  /// Asking also obtains the lease that the ticket needs; a turn follows when that has come.
  [[nodiscard]] bool passed(Ticket ticket) const {
    if (demand != nullptr) demand->note(ticket.offset, ticket.time);
    return ticket.offset <= released && ticket.time <= valid_until && !has_outlived(ticket);
  }
  /// Whether the ticket will never pass. Another primary may have put other writes at its offset.
  [[nodiscard]] bool has_outlived(Ticket ticket) const {
    return ticket.epoch != 0 && ticket.epoch != epoch;
  }

  bool operator==(const Gate&) const = default;
};

}  // namespace picket::node::repl
