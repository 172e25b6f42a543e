#include "node/core/outlets/outlets.hpp"

#include "common/base/log.hpp"
#include "common/base/numbers.hpp"
#include "common/resp/error_code.hpp"
#include "node/commands/arguments.hpp"
#include "node/core/outlets/stock_replica.hpp"
#include "node/core/outlets/tail.hpp"
#include "node/core/outlets/timeline.hpp"
#include "node/core/replication/replication_commands.hpp"
#include "node/feed/wire.hpp"

namespace picket::node {
namespace {

constexpr Duration kOutletPeriod = 10ms;
constexpr Duration kReservationPeriod = 250ms;
constexpr Duration kLongestAbsence = 10min;

}  // namespace

Outlets::Outlets(io::Loop& loop, Engine& engine, Persistence& persistence, Replication& replication,
                 const ClusterView& view)
    : supply_{loop, engine, persistence, replication, view} {
  add_timeline(engine, loop, persistence, view);
  engine.registry().add("picket|tail", *this, &Outlets::tail_command);
  engine.registry().add("psync", *this, &Outlets::psync_command);
  engine.info_sections.emplace("replication", [this](Figures& figures) {
    figures.add({"feed_readers", {"feed_readers", "Backups, mirrors and stock replicas here."}},
                outlets_.size());
    figures.add({"feed_kept_bytes", {"feed_kept_bytes", "The stream that is kept for them."}},
                kept_bytes_);
  });
}

Status Outlets::check_room(const Context& ctx) const {
  TRY(check_own_connection(ctx));
  if (outlets_.size() >= kMaxOutlets) return fail("ERR this node has {} readers", kMaxOutlets);
  return {};
}

// PICKET TAIL version cluster shard BASE | FROM epoch-id offset
Status Outlets::tail_command(Context& ctx, Args args) {
  TRY(check_room(ctx));
  if (to_unsigned(args[2]) != feed::kWireVersion)
    return fail("ERR this node speaks version {} of the feed", feed::kWireVersion);
  const ClusterView& view = supply_.view;
  if (supply_.engine.units().epoch == 0 || args[3] != view.topology->cluster_id ||
      args[4] != view.shard->name) {
    return fail("READONLY this node is not the primary of that shard");
  }
  if (!supply_.engine.stream().is_timed())
    return fail("ERR the cluster's feature level is too low for the feed; picket status says why");
  std::optional<Tail::Position> from;
  if (args.size() == 8 && iequals(args[5], "from") && to_unsigned(args[7])) {
    from = {std::string{args[6]}, *to_unsigned(args[7])};
  } else if (args.size() != 6 || !iequals(args[5], "base")) {
    return syntax_error();
  }
  ctx.session.transport->give_away([this, from](io::Socket socket) {
    add(std::make_unique<Tail>(supply_, std::move(socket), from));
  });
  return {};
}

// PSYNC replication-id offset
Status Outlets::psync_command(Context& ctx, Args args) {
  // After an ERR, a stock replica would fall back on SYNC and wait for a stream.
  if (const Status room = check_room(ctx); !room || supply_.engine.is_replica()) {
    return fail("NOMASTERLINK {}",
                room ? "only a primary feeds a stock replica" : resp::without_code(room.message()));
  }
  // It names the first byte that it lacks, counting from 1.
  const repl::Offset offset = std::max<uint64_t>(to_unsigned(args[2]).value_or(0), 1) - 1;
  ctx.session.transport->give_away([this, id = std::string{args[1]}, offset](io::Socket socket) {
    add(std::make_unique<StockReplica>(supply_, std::move(socket), id, offset, sayable_from_));
  });
  return {};
}

void Outlets::add(std::unique_ptr<Outlet> outlet) {
  if (outlets_.size() >= kMaxOutlets) return;
  if (outlets_.empty()) epoch_id_ = supply_.history().current().id;
  log::info("{} reads this node's writes", outlet->name());
  outlets_.push_back(std::move(outlet));
  is_due_ = true;
  supply_.engine.host().request_turn();
}

void Outlets::end_turn() {
  if (!is_due_ || supply_.engine.busy()) return;
  if (epoch_id_.empty() && !outlets_.empty() && supply_.engine.units().may_record()) {
    supply_.replication.core().expect_reader();
    supply_.engine.host().request_turn();
    epoch_id_ = supply_.history().current().id;
  }
  // The last mark then holds for no unit that is still to come.
  supply_.engine.stream().stamp(supply_.loop);
  is_due_ = false;
  std::erase_if(outlets_, [this](const std::unique_ptr<Outlet>& outlet) {
    const Status outcome = step(*outlet);
    is_due_ |= outcome && outlet->is_behind();
    if (outcome) return false;
    log::info("{} reads no more: {}", outlet->name(), resp::without_code(outcome.message()));
    outlet->say_why(outcome.message());
    if (outlet->will_return())
      reservations_.push_back({outlet->needs_from(), supply_.loop.now() + kLongestAbsence});
    if (reservations_.size() > kMaxOutlets) reservations_.pop_front();
    return true;
  });
  retain();
  if (outlets_.empty() && reservations_.empty()) return timer_.cancel();
  if (timer_.pending()) return;
  timer_.after(outlets_.empty() ? kReservationPeriod : kOutletPeriod, [this] {
    is_due_ = true;
    supply_.engine.host().request_turn();
  });
}

Status Outlets::step(Outlet& outlet) const {
  if (supply_.engine.is_replica() || supply_.history().current().id != epoch_id_)
    return fail("READONLY this node is no longer the primary");
  return outlet.step();
}

void Outlets::retain() {
  const repl::Offset end = supply_.engine.stream().offset();
  const uint64_t limit = supply_.engine.settings().feed_max_lag;
  std::erase_if(reservations_, [&](const Reservation& one) {
    return supply_.engine.is_replica() || supply_.loop.now() > one.until ||
           end - one.offset > limit;
  });
  std::optional<repl::Offset> oldest;
  const auto keep = [&](repl::Offset offset) { oldest = std::min(oldest.value_or(end), offset); };
  for (const Reservation& one : reservations_) keep(one.offset);
  for (const auto& outlet : outlets_) keep(outlet->needs_from());
  kept_bytes_ = end - oldest.value_or(end);
  supply_.replication.core().feeds().keep_for_readers(oldest);
}

}  // namespace picket::node
