#include "node/core/migration/migration.hpp"

#include "common/base/numbers.hpp"
#include "node/commands/arguments.hpp"
#include "node/commands/scan.hpp"
#include "node/core/transactions/transactions.hpp"
#include "node/migration/clients.hpp"
#include "node/scripting/scripting.hpp"

namespace picket::node {

using topology::Holdings;

namespace {

constexpr Duration kSweepSlice = 1ms;
/// Until proxies hear of a cluster's first move, they send all to one shard, across slots too.
constexpr Duration kFirstMoveNotice = 500ms;

/// The commands that give another node this one's functions and cached scripts.
std::vector<Departure::Command> programs_of(const Scripting& scripting) {
  std::vector<Departure::Command> commands;
  for (const std::string& source : scripting.libraries.save()) {
    commands.push_back({"FUNCTION", "LOAD", source});
  }
  for (const std::string_view source : scripting.scripts.sources()) {
    commands.push_back({"SCRIPT", "LOAD", std::string{source}});
  }
  return commands;
}

}  // namespace

Migration::Migration(io::Loop& loop, Engine& engine, const Scripting& scripting,
                     const ClusterView& view, io::Sentinels& sentinels, Transactions& transactions)
    : loop_(loop),
      engine_(engine),
      scripting_(scripting),
      view_(view),
      sentinels_(sentinels),
      transactions_(transactions) {
  engine.registry().add("picket|import", *this, &Migration::import_command);
  engine.registry().add("picket|slotmap", *this, &Migration::slotmap_command);
  engine.registry().add("picket|weigh", migration::weigh);
  engine.info_sections.emplace("cluster", [this](Figures& figures) { write_info(figures); });
}

void Migration::on_stream(std::string_view units) {
  if (departure_) departure_->on_stream(units);
}

void Migration::end_turn(const repl::Gate& replicated) {
  if (engine_.busy() || !view_.topology) return;
  if (topology_ != view_.topology || duties_.primary != is_primary()) follow_topology();
  if (departure_) departure_->step(replicated);
  if (arrival_) arrival_->step(replicated);
  update_seal();
  if (!sweeper_.is_done() && !sweep_timer_.pending()) sweep();
}

bool Migration::is_primary() const {
  return !engine_.is_replica() && view_.shard->primary == view_.self;
}

void Migration::follow_topology() {
  topology_ = view_.topology;
  duties_ = {*topology_, *view_.shard, is_primary()};
  const Holdings owned_before = std::exchange(owned_, holdings_of(*view_.shard));
  if (view_.shard->moved.empty()) return;
  // A shard that no move has touched does not pay for the guard.
  if (!std::exchange(guarding_, true)) {
    engine_.guards().add(GuardStage::Placement, [this](const Call& call) { return admit(call); });
  }
  for (int db = 0, count = topology_->database_count(); db < count; ++db) {
    engine_.keyspace().db(db).hide(migration::slots_in(duties_.hidden, db));
  }
  if (const Holdings lost = owned_before - owned_; !lost.empty()) {
    migration::dismiss_clients(engine_, lost);
  }
  follow_attempt();
  sweeper_.clear(duties_.leftovers(arrival_.has_value()));
}

void Migration::follow_attempt() {
  if (departure_ && !duties_.sends(departure_->attempt().number)) departure_.reset();
  if (arrival_ && !duties_.receives(arrival_->attempt().number)) arrival_.reset();
  const topology::Move* move = duties_.outgoing;
  if (move == nullptr) return;
  if (!departure_) depart(*move);
  if (move->attempt->handed_off) departure_->on_handed_off();
}

void Migration::depart(const topology::Move& move) {
  const topology::Shard& target = *topology_->shard(move.target);
  Departure::Plan plan{topology_->cluster_id,
                       *move.attempt,
                       topology_->primary_of(target)->addresses.peer,
                       move.remaining,
                       topology_->feature_level,
                       target.name};
  if (holdings_of(target).empty()) plan.preparations = [this] { return programs_of(scripting_); };
  if (count_slots(owned_) == kSlotCount &&
      std::ssize(owned_.databases) == topology_->database_count() - 1)
    plan.notice = kFirstMoveNotice;
  plan.vacate = [this, batch = move.attempt->batch] {
    transactions_.close(batch);
    return transactions_.vacate();
  };
  departure_.emplace(loop_, engine_, sentinels_, std::move(plan));
}

void Migration::sweep() {
  const Instant stop = loop_.now() + kSweepSlice;
  while (!sweeper_.is_done() && engine_.may_remove_keys() && loop_.now() < stop) sweeper_.step();
  // Resting as long as it works leaves clients half of the thread.
  sweep_timer_.after(kSweepSlice, [this] { engine_.host().request_turn(); });
}

void Migration::update_seal() {
  const Holdings* batch = nullptr;
  if (departure_ && departure_->is_sealed()) batch = &departure_->attempt().batch;
  if (arrival_ && arrival_->is_sealed()) batch = &arrival_->attempt().batch;
  const Holdings* closed =
      departure_ && departure_->is_closing() ? &departure_->attempt().batch : batch;
  transactions_.close(closed != nullptr ? *closed : Holdings{});
  if (batch != nullptr ? *batch == sealed_ : sealed_.empty()) return;

  sealed_ = batch != nullptr ? *batch : Holdings{};
  engine_.holds().seal = nullptr;
  if (batch != nullptr) {
    engine_.holds().seal = [this](const Call& call) { return migration::concerns(call, sealed_); };
  }
  engine_.holds().retry_postponed();
}

Status Migration::import_command(Context& ctx, Args args) {
  if (!ctx.may_block()) return fail("ERR an import needs a connection of its own");
  if (iequals(args[2], "begin") && args.size() == 5) return begin_import(ctx, args[3], args[4]);
  const bool is_data = iequals(args[2], "data") && args.size() == 4;
  const bool asks_room = iequals(args[2], "room") && args.size() == 4;
  if (!is_data && !asks_room && !(iequals(args[2], "end") && args.size() <= 4))
    return syntax_error();
  // A primary that has just been demoted keeps its arrival until the end of the turn.
  if (!arrival_ || !is_primary()) return no_such_import();
  if (is_data) return arrival_->take_data(ctx, args[3]);
  if (asks_room) {
    const auto bytes = to_unsigned(args[3]);
    if (!bytes) return syntax_error();
    return arrival_->take_forecast(ctx, *bytes);
  }
  TRY(arrival_->take_end(ctx, args.size() == 4 ? to_unsigned(args[3]) : std::nullopt));
  update_seal();
  return {};
}

Status Migration::begin_import(Context& ctx, std::string_view cluster_id,
                               std::string_view attempt) {
  if (arrival_ || !duties_.receives(to_unsigned(attempt).value_or(0)) ||
      cluster_id != topology_->cluster_id) {
    return no_such_import();
  }
  if (!sweeper_.is_done()) return fail("TRYAGAIN this node is still deleting leftovers");
  if (transactions_.locks_a_database()) return fail("TRYAGAIN a transaction has locked a database");
  arrival_.emplace(engine_, *duties_.incoming->attempt, ctx.session);
  ctx.reply.ok();
  return {};
}

Status Migration::slotmap_command(Context& ctx, Args /*args*/) {
  if (!view_.topology) return fail("CLUSTERDOWN The cluster is down");
  ctx.reply.array(2);
  ctx.reply.integer(static_cast<int64_t>(view_.topology->slots_version));
  ctx.reply.integer(std::ssize(view_.topology->shards));
  return {};
}

Status Migration::admit(const Call& call) {
  // A script that uses a key which it did not declare gets past the seal, and so does a blocked
  // command that is woken by a key outside the batch.
  if (!sealed_.empty() && migration::concerns(call, sealed_)) {
    if (call.origin != Origin::Script) return fail("TRYAGAIN the slot is moving");
    return fail("ERR Script attempted to access a key that is moving to another shard");
  }
  if (!migration::may_use_any_key(call.command)) return {};
  if (arrival_ && call.command.has(catalog::Flag::Write) &&
      migration::concerns(call, arrival_->attempt().batch)) {
    arrival_->spoil();
  }
  // A proxy that has not heard of a move would take what has left for empty.
  const bool is_scan = call.command.name == "scan";
  const int db = call.session.db;
  const bool is_nested = call.origin == Origin::Script ||
                         (call.session.spans_shards() && call.session.transaction.open);
  if (!call.session.tap || is_nested || call.command.name == "flushall" || (db == 0 && !is_scan)) {
    return {};
  }
  const auto slot =
      static_cast<Slot>(is_scan ? slot_in(TRY(parse_cursor(call.args[1]))) % kSlotCount : 0);
  if (view_.owns(db, slot)) return {};
  return view_.redirect(call.session, engine_.settings(), db, slot);
}

void Migration::write_info(Figures& figures) const {
  if (departure_) {
    figures.add("move_phase", departure_->phase_name());
    figures.add("move_bytes_sent", departure_->bytes_sent());
  }
  if (arrival_) figures.add("move_phase", arrival_->is_sealed() ? "ready" : "importing");
}

}  // namespace picket::node
