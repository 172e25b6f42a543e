#include "node/core/transactions/transactions.hpp"

#include "common/base/numbers.hpp"
#include "node/core/transactions/peers.hpp"
#include "node/txn/lookouts.hpp"

namespace picket::node {

struct Transactions::Term {
  Term(Transactions& owner, uint64_t own_epoch)
      : epoch(own_epoch),
        peers(owner.loop_, owner.engine_),
        station{owner.engine_, peers, owner.ledger_, owner.view_.topology->cluster_id},
        coordinator(station, participant, decisions, owner.tally_) {}

  [[nodiscard]] bool is_idle() const {
    return participant.is_idle() && lookouts.is_idle() && decisions.is_idle() &&
           coordinator.size() == 0;
  }

  void hand_on(txn::ChannelId from, txn::Message message) {
    std::visit(
        [this, from]<class Body>(Body& body) {
          if constexpr (std::is_same_v<Body, txn::Ping>) {
            participant.inquire();
          } else if constexpr (std::is_same_v<Body, txn::Committed>) {
            decisions.on(body);
          } else if constexpr (requires { participant.on(from, std::move(body)); }) {
            participant.on(from, std::move(body));
          } else if constexpr (requires { lookouts.on(from, body); }) {
            lookouts.on(from, body);
          } else {
            coordinator.on(from, std::move(body));
          }
        },
        message);
  }

  void on_closed(txn::ChannelId channel) {
    participant.on_closed(channel);
    lookouts.on_closed(channel);
    decisions.on_closed(channel);
    coordinator.on_closed(channel);
    participant.inquire();
  }

  const uint64_t epoch;
  topology::TopologyPtr topology;
  Peers peers;
  txn::Station station;
  txn::Participant participant{station};
  txn::Lookouts lookouts{station};
  txn::Decisions decisions{station};
  txn::Coordinator coordinator;
};

Transactions::Transactions(io::Loop& loop, Engine& engine, Persistence& persistence,
                           const Replication& replication, const ClusterView& view, Ages& ages)
    : loop_(loop),
      engine_(engine),
      persistence_(persistence),
      replication_(replication),
      view_(view),
      ages_(ages) {
  persistence.add_extra({"transactions", [this] { return ledger_.save(); },
                         [this](std::string_view saved) { return ledger_.load(saved); }});
  engine.registry().add("picket|peer", *this, &Transactions::peer_command);
  engine.info_sections.emplace("stats", [this](Figures& figures) { write_info(figures); });
}

Transactions::~Transactions() = default;

void Transactions::proceed() {
  Dispatcher& dispatcher = engine_.dispatcher();
  follow_role();
  if (!term_ || engine_.busy()) return dispatcher.proceed();
  Term& term = *term_;
  if (std::exchange(has_ticked_, false)) {
    term.participant.inquire();
    term.lookouts.end_overdue_turns();
    term.coordinator.check_deadlines();
    term.decisions.forget();
  }
  term.coordinator.begin_turn();
  // A request that was parked may start a long script.
  for (dispatcher.proceed(); !engine_.busy(); dispatcher.proceed()) {
    if (std::optional<Peers::Letter> letter = term.peers.take_letter()) {
      letter->message ? term.hand_on(letter->from, std::move(*letter->message))
                      : term.on_closed(letter->from);
    } else if (!term.coordinator.proceed()) {
      break;
    }
  }
  term.decisions.announce();
}

void Transactions::end_turn() {
  follow_role();
  if (!term_) return ages_.restart();
  const repl::Gate gate = full_gate();
  gate.valid_until == Instant::min() ? ages_.restart()
                                     : ages_.note(engine_.stream().offset(), loop_.now());
  term_->peers.end_turn(gate);
  set_timers();
}

void Transactions::follow_role() {
  if (engine_.busy()) return;
  const uint64_t epoch = engine_.is_replica() ? 0 : engine_.units().epoch;
  if (term_ && term_->epoch != epoch) {
    term_->coordinator.refuse_all("READONLY this node is not the primary");
    term_.reset();
  }
  if (epoch == 0) return;
  if (!term_) {
    if (!engine_.keyspace().recent_expiries) engine_.keyspace().recent_expiries.emplace();
    term_ = std::make_unique<Term>(*this, epoch);
  }
  if (term_->topology != view_.topology) follow_topology();
}

void Transactions::follow_topology() {
  txn::Station& station = term_->station;
  term_->topology = view_.topology;
  term_->peers.follow(view_.topology, view_.shard->name);
  station.topology_version = view_.topology->version;
  has_ticked_ = true;
  engine_.host().request_turn();
  if (station.layout && station.layout->describes(*view_.topology)) return;

  const auto before = std::exchange(
      station.layout, std::make_shared<const txn::Layout>(*view_.topology, view_.shard->name));
  if (!before || !(station.layout->own_holdings() - before->own_holdings()).empty()) {
    station.serves_since = station.clock();
    ages_.restart();
  }
  term_->lookouts.follow_layout();
}

/// What replies wait for under `durability sync`.
repl::Gate Transactions::full_gate() {
  repl::Gate gate = replication_.core().replicated();
  gate.epoch = term_->epoch;
  if (!persistence_.logging()) return gate;
  gate.released = std::min(gate.released, persistence_.committed());
  if (view_.shard->in_sync.size() > 1 || !term_->peers.awaits_gate()) return gate;
  const uint64_t written = persistence_.written();
  if (std::exchange(sync_requested_, written) != written) persistence_.request_sync();
  gate.released = std::min(gate.released, persistence_.synced());
  return gate;
}

void Transactions::set_timers() {
  if (!ticker_.pending() && !(term_->is_idle() && term_->peers.is_empty())) {
    ticker_.after(Peers::kTickPeriod, [this] { tick(); });
  }
  const Instant due = term_->coordinator.next_due();
  if (due >= timer_due_ || engine_.busy()) return;
  const Instant now = loop_.now();
  if (due <= now) return engine_.host().request_turn();
  timer_due_ = due;
  timer_.after(due - now, [this] {
    timer_due_ = Instant::max();
    engine_.host().request_turn();
  });
}

void Transactions::tick() {
  if (!term_) return;
  term_->peers.tick(!term_->is_idle());
  has_ticked_ = true;
  term_->is_idle() ? set_timers() : engine_.host().request_turn();
}

void Transactions::close(const topology::Holdings& batch) {
  if (term_) term_->station.closed = batch;
}

bool Transactions::vacate() {
  if (!term_) return false;
  const bool is_vacant = term_->participant.vacate(term_->station.closed);
  if (!term_->coordinator.is_emptied()) return is_vacant;
  // The shard may be forgotten next, and then nobody could ask what it has decided.
  term_->coordinator.refuse_all("TRYAGAIN this shard is giving up its last keys");
  return is_vacant && term_->decisions.is_idle();
}

bool Transactions::locks_a_database() const {
  return term_ && term_->participant.locks_a_database();
}

// PICKET PEER version cluster shard
Status Transactions::peer_command(Context& ctx, Args args) {
  if (!ctx.may_block() || ctx.session.tap) return fail("ERR this needs a connection of its own");
  if (to_unsigned(args[2]) != txn::kWireVersion) {
    return fail("ERR this node speaks version {} of the transaction protocol", txn::kWireVersion);
  }
  if (!term_ || args[3] != term_->station.cluster || args[4] != view_.shard->name) {
    return fail("READONLY this node is not the primary of that shard");
  }
  ctx.session.transport->give_away([this](io::Socket socket) {
    if (term_) term_->peers.adopt(std::move(socket));
  });
  ctx.reply.ok();
  return {};
}

topology::TransactionReport Transactions::report() const {
  UnixMillis oldest = loop_.unix_millis();
  for (const auto& [id, prepared] : ledger_.prepared()) oldest = std::min(oldest, prepared.since);
  return {.committed = tally_.committed,
          .retries = tally_.retries,
          .lock_waits = engine_.locks().waits(),
          .prepared = ledger_.prepared().size(),
          .oldest_prepared_ms = static_cast<uint64_t>(loop_.unix_millis() - oldest)};
}

void Transactions::write_info(Figures& figures) const {
  const topology::TransactionReport now = report();
  figures.add({"transactions_committed",
               {"transactions_total", "Transactions across shards that this node has committed."}},
              now.committed);
  figures.add({"transactions_failed",
               {"transactions_failed_total", "Those that it has given up, with an error."}},
              tally_.failed);
  figures.add({"transaction_retries",
               {"transaction_retries_total", "Attempts that were undone and made again."}},
              now.retries);
  figures.add({"lock_waits", {"lock_waits_total", "Times that a request waited for a lock."}},
              now.lock_waits);
  figures.add({"transactions_open",
               {"transactions_open", "Transactions at their home, the blocked ones too."}},
              term_ ? term_->coordinator.size() : 0);
  figures.add(
      {"transactions_prepared",
       {"transactions_prepared", "Transactions that hold locks here until their home decides."}},
      now.prepared);
  figures.add("transactions_decided", ledger_.decided().size());
  figures.add("locks_held", engine_.locks().any() ? 1 : 0);
  figures.add("oldest_prepared_ms", now.oldest_prepared_ms);
  figures.measure({"oldest_prepared_seconds", "How long the oldest of them has waited."},
                  static_cast<double>(now.oldest_prepared_ms) / 1000);
}

}  // namespace picket::node
