#pragma once

#include <string>

#include "common/base/time.hpp"
#include "node/replication/backlog.hpp"
#include "node/replication/history.hpp"
#include "node/replication/host.hpp"
#include "node/replication/lease_demand.hpp"

namespace picket::node::audit {
struct Copy;
}

namespace picket::node::repl {

struct Identity {
  Member member;
  std::string shard;  ///< Empty outside a cluster, and while it is a spare.
  uint16_t port = 0;
  std::string host;  ///< Empty unless one is announced.
  bool spare = false;
};

/// The settings that replication reads. Any may change between steps.
struct Options {
  bool gated = true;  ///< durability sync
  bool always_fsync = false;
  Duration lease = 25ms;
  Duration member_timeout = 1s;       ///< How long a primary waits for a member of the in-sync set.
  Duration replica_patience = 100ms;  ///< The same, for one that the set can do without.
  size_t min_replicas = 0;            ///< With fewer in the set, writes are refused.
  Duration silence_limit = 60s;
  Duration audit_period = 100ms;  ///< Zero: only when an operator asks.
  size_t backlog_size = 16 << 20;
  /// How far a replica may fall behind, beyond the size of the snapshot that it was sent.
  uint64_t lag_limit = 1 << 30;
};

/// The times that a node has found its data not to be what its stream should have made it.
struct Differences {
  uint64_t count = 0;
  std::string last;
  /// The data is still that data, so only a snapshot can bring this node in sync.
  bool unhealed = false;

  void add(std::string evidence) {
    ++count;
    last = std::move(evidence);
    unhealed = true;
  }
};

/// What the parts of a Replicator share: this node's stream, its settings and the time.
struct Local {
  Host& host;
  Identity self;
  Options options;
  History history;
  Backlog backlog;
  LogState log;
  Instant now;
  /// Time that this node spent able to listen. Peers are timed on this clock, so that a slow
  /// command or a frozen process here is not blamed on them.
  Duration awake{};
  /// Every lease that this node has granted is over by then.
  Instant granted_until;
  Differences differences;
  /// Null on a node that takes no part in audits.
  const audit::Copy* copy = nullptr;
  LeaseDemand demand{[this] { host.request_step(); }};

  [[nodiscard]] bool in_cluster() const { return !self.shard.empty() || self.spare; }
  [[nodiscard]] bool takes_audits() const { return copy != nullptr && !host.has_own_writes(); }
  [[nodiscard]] Offset end() const { return backlog.end(); }

  /// How much of the stream this node may say it has: what outlives its process.
  [[nodiscard]] Offset logged() const {
    if (!log.enabled) return end();
    return options.always_fsync ? log.synced : log.written;
  }
};

}  // namespace picket::node::repl
