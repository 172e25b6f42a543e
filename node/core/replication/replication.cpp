#include "node/core/replication/replication.hpp"

#include "common/base/log.hpp"

namespace picket::node {

namespace {

repl::Options replication_options(const Settings& settings) {
  return {.gated = settings.durability == Durability::Sync,
          .always_fsync = settings.appendfsync == AppendFsync::Always,
          .lease = settings.lease_milliseconds,
          .member_timeout = settings.down_after_milliseconds,
          .replica_patience = settings.replica_patience_milliseconds,
          .min_replicas = settings.min_replicas_to_write,
          .silence_limit = settings.repl_timeout,
          .audit_period = settings.audit_period_milliseconds,
          .backlog_size = settings.repl_backlog_size};
}

}  // namespace

Replication::Replication(io::Loop& loop, Engine& engine, Persistence& persistence,
                         const audit::Copy& copy)
    : loop_(loop), engine_(engine), persistence_(persistence), copy_(copy) {
  persistence.add_extra({"epochs", [this] { return history().encode(); },
                         [this](std::string_view text) -> Status {
                           history() = TRY(repl::History::decode(text));
                           return {};
                         }});
  persistence.add_extra({"own-writes", [this] { return own_writes_.save(); },
                         [this](std::string_view saved) { return own_writes_.load(saved); }});
  engine.registry().add("picket|epoch", [this](Context& ctx, Args args) -> Status {
    if (!ctx.is_replayed()) return fail("ERR only a primary's stream may open an epoch");
    history().add(TRY(repl::Epoch::from_marker(args)));
    return {};
  });
}

Replication::~Replication() { core_.reset(); }

void Replication::start(repl::Identity self) {
  const Settings& settings = engine_.settings();
  repl::Host& host = *this;
  core_.emplace(host, std::move(self), replication_options(settings), engine_.stream().offset(),
                std::move(recovered_history_), engine_.chance(), loop_.now());
  core_->audit_with(copy_);
  if (const std::string& failure = persistence_.replay_failure(); !failure.empty()) {
    core_->distrust_data(failure);
  }
  engine_.on_settings_changed.emplace_back([this](const Settings&) {
    core_->options() = replication_options(engine_.settings());
    request_turn();
    return Status{};
  });
  engine_.set_replica(true);
  if (!core_->local().in_cluster()) follow(settings.replicaof);
  end_turn();
}

void Replication::on_stream(std::string_view units) {
  core_->on_stream(engine_.stream().offset() - units.size(), units);
}

void Replication::end_turn() {
  // A script is suspended. Another turn follows its end.
  if (engine_.busy()) return;
  if (!primary_is_foreign_) redis_follower_.reset();
  if (has_own_writes() && !own_writes_timer_.pending()) expire_own_writes();
  const Instant now = loop_.now();
  wake_at(core_->step(now), now);
  if (primary_is_foreign_ && !redis_follower_) {
    const Settings& settings = engine_.settings();
    redis_follower_ = std::make_unique<RedisFollower>(
        loop_, engine_, persistence_, settings, settings.replicaof, [this] { request_turn(); });
  }
  if (on_left_ && core_->has_left()) tasks_.post(std::exchange(on_left_, nullptr));
  connections_.retry_input();
}

void Replication::expire_own_writes() {
  own_writes_timer_.after(own_writes_.run_slice(), [this] { request_turn(); });
}

void Replication::adopt_own_writes() {
  own_writes_.forget();
  persistence_.save_unlogged_changes();
}

void Replication::wake_at(Instant time, Instant now) {
  if (time <= now) return request_turn();
  if (time >= timer_due_) return;
  timer_due_ = time;
  timer_.after(time - now, [this] {
    timer_due_ = Instant::max();
    request_turn();
  });
}

void Replication::follow(const Address& primary) {
  primary_is_foreign_ = false;
  engine_.settings().replicaof = primary;
  // A replica's own writes are noticed by their effects.
  if (!primary.host.empty()) engine_.stream().set_enabled(true);
  core_->follow(primary.host.empty() ? std::nullopt : std::optional{primary});
  request_turn();
}

void Replication::adopt(io::Socket socket) {
  core_->on_accepted(connections_.adopt(std::move(socket)));
  request_turn();
}

void Replication::leave(std::function<void()> done) {
  on_left_ = std::move(done);
  core_->leave(engine_.settings().shutdown_timeout);
  request_turn();
}

bool Replication::link_up() const {
  if (redis_follower_) return redis_follower_->link_up();
  const repl::Follower* follower = core_->follower();
  return follower != nullptr && follower->phase() == repl::Follower::Phase::Streaming;
}

void Replication::set_role(repl::Role role) {
  const bool replica = role == repl::Role::Replica;
  if (replica && core_->local().in_cluster()) {
    engine_.units().epoch = 0;
    on_demoted();
  }
  engine_.set_replica(replica);
}

void Replication::hold_commands(bool on) {
  engine_.holds().set(Holder::Replication, on ? Hold::Data : Hold::Nothing);
}

repl::Offset Replication::write_marker(const repl::Epoch& epoch) {
  engine_.units().epoch = epoch.number;
  const std::vector<std::string> marker = epoch.marker();
  const std::vector<std::string_view> words{marker.begin(), marker.end()};
  engine_.stream().set_enabled(true);
  engine_.in_unit([&] { engine_.stream().append(words); });
  return engine_.stream().offset();
}

repl::LogState Replication::log_state() const {
  return {persistence_.logging(), persistence_.oldest(), persistence_.written(),
          persistence_.synced(), !persistence_.write_refusal().empty()};
}

void Replication::make_snapshot() {
  files_.make_snapshot([this](Result<repl::SnapshotFile> file) {
    core_->on_snapshot_made(std::move(file));
    request_turn();
  });
}

void Replication::install_snapshot(repl::Offset offset) {
  files_.install_snapshot([this, offset](Status outcome) {
    if (outcome && engine_.stream().offset() != offset) {
      history() = {};
      outcome = fail("the snapshot was not taken at the offset announced");
    }
    if (outcome) log::info("installed a snapshot at offset {}", offset);
    core_->on_snapshot_installed(outcome);
    request_turn();
  });
}

void Replication::on_connected() {
  replayer_.rewind();
  engine_.stream().set_enabled(true);
  core_->on_connected();
  request_turn();
}

void Replication::on_foreign_primary() {
  if (core_->local().in_cluster() ||
      core_->follower()->target().address != engine_.settings().replicaof) {
    return;
  }
  log::info("the primary is no Picket node, so it is followed with PSYNC");
  primary_is_foreign_ = true;
  core_->stand_aside();
}

std::optional<size_t> Replication::on_input(repl::ConnectionId connection, std::string_view input) {
  if (connection == repl::kUpstream &&
      (engine_.busy() || !persistence_.takes_stream() || files_.congested())) {
    return std::nullopt;
  }
  request_turn();
  return core_->on_input(connection, input, loop_.now());
}

void Replication::on_closed(repl::ConnectionId connection, std::string_view cause) {
  core_->on_closed(connection, cause, loop_.now());
  request_turn();
}

}  // namespace picket::node
