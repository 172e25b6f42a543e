#pragma once

#include "common/base/time.hpp"
#include "node/replication/offset.hpp"

namespace picket::node::repl {

/// What some output depends on.
struct Ticket {
  Offset offset = 0;  ///< The end of the last write that the output may reveal.
  Instant time;       ///< Read after the commands were executed.
};

/// Decides when output may leave a node. Keyspace thread only.
/// Invariant: a ticket passes only if its offset survives any failover, and no successor had
/// answered a client by its time. A new gate passes nothing.
struct Gate {
  Offset released = 0;
  Instant valid_until = Instant::min();

  static constexpr Gate open() { return {UINT64_MAX, Instant::max()}; }

  [[nodiscard]] bool passed(Ticket ticket) const {
    return ticket.offset <= released && ticket.time <= valid_until;
  }

  bool operator==(const Gate&) const = default;
};

}  // namespace picket::node::repl
