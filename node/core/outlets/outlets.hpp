#pragma once

#include <deque>
#include <list>

#include "node/core/outlets/outlet.hpp"

namespace picket::node {

/// PICKET TAIL and PSYNC: all who read a primary's stream without being copies of it. They are
/// served on a timer, so a write costs nothing more for them than its bytes. Keyspace thread only.
///
/// Invariant: nothing waits for them, and they keep at most `feed-max-lag` bytes of the stream
/// beyond the size of their snapshot.
class Outlets {
 public:
  static constexpr size_t kMaxOutlets = 16;

  /// Make it before the data is recovered.
  Outlets(io::Loop& loop, Engine& engine, Persistence& persistence, Replication& replication,
          const ClusterView& view);

  void end_turn();

 private:
  /// What is kept for a reader that means to come back.
  struct Reservation {
    repl::Offset offset = 0;
    Instant until;
  };

  Status tail_command(Context& ctx, Args args);
  Status psync_command(Context& ctx, Args args);
  [[nodiscard]] Status check_room(const Context& ctx) const;
  void add(std::unique_ptr<Outlet> outlet);
  Status step(Outlet& outlet) const;
  void retain();

  const Supply supply_;
  std::list<std::unique_ptr<Outlet>> outlets_;
  /// The id of the epoch that they are being served in.
  std::string epoch_id_;
  std::deque<Reservation> reservations_;
  repl::Offset sayable_from_ = 0;
  uint64_t kept_bytes_ = 0;
  bool is_due_ = false;
  io::Timer timer_{supply_.loop};
};

}  // namespace picket::node
