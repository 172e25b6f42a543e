#pragma once

#include <memory>

#include "common/io/loop.hpp"
#include "node/core/placement/view.hpp"
#include "node/core/replication/replication.hpp"
#include "node/links/ages.hpp"
#include "node/txn/coordinator.hpp"

namespace picket::node {

/// Connects transactions across shards to the node's role, topology, gate and clock. Keyspace
/// thread only.
///
/// Invariant: all but the ledger lasts for one epoch as a primary.
class Transactions {
 public:
  /// Make it before the data is recovered.
  Transactions(io::Loop& loop, Engine& engine, Persistence& persistence,
               const Replication& replication, const ClusterView& view, Ages& ages);
  ~Transactions();

  /// For a node without sentinels, once its data is recovered.
  void stand_alone() { ledger_.clear(); }
  /// Does all that messages and timers have made possible. Call it before a turn's effects leave.
  void proceed();
  /// Call it as soon as the role may have changed, before any command runs.
  void end_turn();

  // For moves.

  /// No attempt may use `batch` any more, until another call.
  void close(const topology::Holdings& batch);
  /// Whether none uses the closed batch now, so that it may be sealed.
  [[nodiscard]] bool vacate();
  /// If so, what is imported now might be flushed without its source's knowing.
  [[nodiscard]] bool locks_a_database() const;

  [[nodiscard]] topology::TransactionReport report() const;

 private:
  struct Term;

  void follow_role();
  void follow_topology();
  [[nodiscard]] repl::Gate full_gate();
  void tick();
  void set_timers();
  Status peer_command(Context& ctx, Args args);
  void write_info(Figures& figures) const;

  io::Loop& loop_;
  Engine& engine_;
  Persistence& persistence_;
  const Replication& replication_;
  const ClusterView& view_;
  Ages& ages_;
  txn::Ledger ledger_{engine_};
  txn::Tally tally_;
  std::unique_ptr<Term> term_;
  io::Timer ticker_{loop_};
  io::Timer timer_{loop_};
  Instant timer_due_ = Instant::max();
  bool has_ticked_ = false;
  uint64_t sync_requested_ = 0;
};

}  // namespace picket::node
