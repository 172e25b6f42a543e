#include "node/storage/persistence.hpp"

#include <fmt/format.h>

#include "common/base/log.hpp"
#include "node/storage/incoming_snapshot.hpp"
#include "node/storage/log.hpp"
#include "node/storage/recovery.hpp"
#include "node/storage/snapshots.hpp"

namespace picket::node {
namespace {

constexpr std::string_view kSnapshotRefusal =
    "MISCONF Errors writing the snapshot: writes are refused until one succeeds, because "
    "stop-writes-on-bgsave-error is set. The server's log has the cause.";

}  // namespace

struct Persistence::State final : Snapshots::Owner {
  State(io::Loop& event_loop, io::Process& own_process, Engine& owner, DataFolder locked)
      : loop(event_loop),
        disk(locked.disk()),
        process(own_process),
        engine(owner),
        settings(owner.settings()),
        folder(std::move(locked)) {}

  SnapshotHeader on_snapshot_starting(bool compacts) override;
  void on_snapshot_saved(LogPosition position, bool compacts) override;
  Status load_header(const SnapshotHeader& header);
  Status take_over(Recovery::Outcome found);
  Status open_log(bool anchored);
  Status replace_files();
  Status switch_to(const std::string& path, LoadedSnapshot& loaded);
  void tick();
  void heed_log_problem();
  void trim_log();
  void describe(std::string& info) const;
  void report_progress() const {
    for (const auto& listener : listeners) listener();
  }
  [[nodiscard]] uint64_t new_lineage() const { return engine.chance().next(); }
  [[nodiscard]] bool logging() const { return log.is_open() && log.anchored(); }

  io::Loop& loop;
  io::Disk& disk;
  io::Process& process;
  Engine& engine;
  const Settings& settings;
  DataFolder folder;
  std::vector<SnapshotExtra> extras;
  SnapshotLibraries libraries;
  std::vector<std::function<void()>> listeners;

  /// The end of what append() has taken.
  LogPosition end;
  uint64_t snapshot_offset = 0;
  /// The log before this offset is no longer wanted, unless it is pinned.
  uint64_t obsolete_before = 0;
  std::optional<uint64_t> pinned;
  /// Whether the running snapshot started after the log did.
  bool snapshot_anchors_log = false;
  uint64_t loaded_keys = 0;
  std::string replay_failure;
  Instant last_periodic_sync;
  /// The log's problem, for as long as the engine holds removals back because of it.
  std::string heeded_problem;

  Log log{loop, disk, settings, folder.paths().log, [this] { report_progress(); }};
  Snapshots snapshots{loop, engine, folder, *this};
  IncomingSnapshot incoming{loop, disk, engine};
  io::Timer ticker{loop};
};

// Start-up.

Result<std::unique_ptr<Persistence>> Persistence::open(io::Loop& loop, io::Disk& disk,
                                                       io::Process& process, Engine& engine) {
  DataFolder folder = TRY(DataFolder::lock(disk, engine.settings()));
  TRY(folder.remove_temporaries());
  std::unique_ptr<Persistence> self{
      new Persistence{std::make_unique<State>(loop, process, engine, std::move(folder))}};

  Persistence& persistence = *self;
  engine.add_guard(GuardStage::Storage, [&persistence](const Call& call) -> Status {
    if (!call.flags.has(catalog::Flag::Write) || persistence.write_refusal().empty()) return {};
    return fail(persistence.write_refusal());
  });
  engine.on_settings_changed.emplace_back(
      [&](auto& before) { return persistence.reconfigure(before); });
  engine.info_sections.emplace("persistence",
                               [&](auto& info) { persistence.state_->describe(info); });
  return self;
}

Persistence::Persistence(std::unique_ptr<State> state) : state_(std::move(state)) {}
Persistence::~Persistence() = default;

void Persistence::add_extra(SnapshotExtra extra) { state_->extras.push_back(std::move(extra)); }
void Persistence::set_libraries(SnapshotLibraries libraries) {
  state_->libraries = std::move(libraries);
}

Status Persistence::recover() {
  State& state = *state_;
  const Instant started = state.loop.now();
  if (state.disk.exists(state.folder.paths().incoming)) TRY(state.replace_files());
  Recovery recovery{state.loop, state.disk, state.engine,
                    [&](auto& header) { return state.load_header(header); }};
  Recovery::Outcome found =
      TRY(recovery.read_folder(state.folder.paths(), state.settings.appendonly));
  if (const std::string& tail = found.log.torn_tail; !tail.empty()) {
    if (!state.settings.aof_load_truncated) return fail("{}, and aof-load-truncated is no", tail);
    log::warning("{}; cutting it off", tail);
  }
  if (found.snapshot.bytes + found.replayed_bytes > 0) {
    log::info("loaded {} keys and {} bytes of {} in {} ms", found.snapshot.keys,
              found.replayed_bytes, found.from_redis_log ? "Redis's append-only file" : "log",
              to_millis(state.loop.now() - started));
  }
  if (found.failed_commands > 0) {
    state.replay_failure = fmt::format("{} of the log's commands failed at start-up; the last: {}",
                                       found.failed_commands, found.last_failure);
    log::error("the data may lack acknowledged writes: {}", state.replay_failure);
  }
  TRY(state.take_over(std::move(found)));
  state.heed_log_problem();
  state.ticker.every(100ms, [&state] { state.tick(); });
  return {};
}

const std::string& Persistence::replay_failure() const { return state_->replay_failure; }

Status Persistence::State::load_header(const SnapshotHeader& header) {
  for (const SnapshotExtra& extra : extras) {
    const auto found = header.extras.find(extra.name);
    TRY(extra.load(found != header.extras.end() ? found->second : std::string_view{}));
  }
  if (libraries.load) return libraries.load(header.libraries);
  if (!header.libraries.empty()) return fail("it holds functions, and this node runs none");
  return {};
}

Status Persistence::State::take_over(Recovery::Outcome found) {
  loaded_keys = found.snapshot.keys;
  snapshot_offset = found.snapshot.position.offset;
  snapshots.note_loaded(found.snapshot.bytes);
  end = {found.log.end.lineage != 0 ? found.log.end.lineage : new_lineage(),
         engine.stream().offset()};

  if (found.from_redis_log) {
    // Redis's own files stay as they are, for a way back.
    const std::string& path = folder.paths().snapshot;
    if (disk.exists(path)) TRY(disk.rename_durably(path, path + ".redis"));
  } else {
    TRY(log.adopt(std::move(found.log)));
  }
  if (found.from_redis_log || (!settings.appendonly && found.replayed_bytes > 0)) {
    TRY(snapshots.save_now());
  }
  return settings.appendonly ? open_log(true) : log.erase();
}

Status Persistence::State::open_log(bool anchored) {
  TRY(log.open(end, anchored));
  engine.stream().set_enabled(true);
  snapshot_anchors_log = false;
  // On a full disk it still serves reads.
  if (const Status synced = log.sync_now(); !synced) log::warning("{}", synced.message());
  return {};
}

Status Persistence::reconfigure(const Settings& /*before*/) {
  State& state = *state_;
  if (state.settings.appendfsync == AppendFsync::Always) request_sync();
  if (state.settings.appendonly == state.log.is_open()) return {};
  if (!state.settings.appendonly) {
    state.log.close();
    return {};
  }
  // Without a log the stream may have missed changes, so its offset says nothing of whether the
  // last snapshot leads up to here.
  if (state.log.segment_count() == 0) state.end.lineage = state.new_lineage();
  TRY(state.open_log(false));
  if (!state.log.anchored()) state.snapshots.request_compaction();
  return {};
}

Status Persistence::prepare_shutdown(FinalSave save) {
  State& state = *state_;
  const bool log_suffices = state.log.sync_now().ok() && (logging() || !state.log.is_open());
  const bool wanted = save == FinalSave::Always || !state.settings.save.empty() || !log_suffices;
  if (save == FinalSave::Never || !wanted) return {};
  // An install cannot finish during the save, and must go on if the node does.
  state.snapshots.set_paused(false);
  Status saved = state.snapshots.save_now();
  state.snapshots.set_paused(state.incoming.pending());
  if (!saved && save == FinalSave::IfConfigured && log_suffices && logging()) return {};
  return saved;
}

// The log.

void Persistence::append(std::string_view units) {
  state_->end.offset += units.size();
  if (state_->log.is_open() && !units.empty()) state_->log.append(units);
  state_->heed_log_problem();
}

bool Persistence::logging() const { return state_->logging(); }
uint64_t Persistence::written() const {
  return logging() ? state_->log.written() : state_->end.offset;
}
uint64_t Persistence::synced() const { return logging() ? state_->log.synced() : written(); }
uint64_t Persistence::oldest() const { return logging() ? state_->log.oldest() : written(); }
uint64_t Persistence::committed() const {
  return state_->settings.appendfsync == AppendFsync::Always ? synced() : written();
}

void Persistence::request_sync() { state_->log.request_sync(); }
void Persistence::on_progress(std::function<void()> listener) {
  state_->listeners.push_back(std::move(listener));
}

std::string_view Persistence::write_refusal() const {
  if (state_->snapshots.stops_writes()) return kSnapshotRefusal;
  return state_->log.problem().empty() ? state_->heeded_problem : state_->log.problem();
}

void Persistence::State::heed_log_problem() {
  if (log.problem().empty() == heeded_problem.empty() || engine.busy()) return;
  // A DEL that cannot be logged would hold up every later read of its slot. Expired keys are then
  // only hidden, so writes must stay refused until the hold has ended.
  heeded_problem = log.problem();
  engine.set_hold(Holder::Persistence, heeded_problem.empty() ? Hold::Nothing : Hold::Writes);
}

Result<std::string> Persistence::read(uint64_t offset, size_t limit) {
  return state_->log.read(offset, limit);
}

void Persistence::pin(std::optional<uint64_t> offset) { state_->pinned = offset; }

void Persistence::State::tick() {
  log.retry();
  heed_log_problem();
  const Instant now = loop.now();
  if (settings.appendfsync != AppendFsync::No && now >= last_periodic_sync + 900ms) {
    last_periodic_sync = now;
    log.request_sync();
  }
  trim_log();
  snapshots.apply_save_rules();
  if (!log.is_open()) return;

  const uint64_t percentage = settings.auto_aof_rewrite_percentage;
  const uint64_t grown = end.offset - std::min(end.offset, snapshot_offset);
  const bool overgrown = percentage > 0 && grown > 0 &&
                         snapshots.file_bytes() + grown >= settings.auto_aof_rewrite_min_size &&
                         grown * 100 / percentage >= snapshots.file_bytes();
  if (log.wants_rescue() || overgrown || !log.anchored()) snapshots.request_compaction();
}

void Persistence::State::trim_log() {
  if (obsolete_before > 0) log.trim(std::min(obsolete_before, pinned.value_or(UINT64_MAX)));
}

// Snapshots.

SnapshotHeader Persistence::State::on_snapshot_starting(bool compacts) {
  if (compacts) log.roll();
  snapshot_anchors_log = log.is_open();
  const EffectStream::Position position = engine.stream().position();
  SnapshotHeader header{.position = LogPosition{end.lineage, position.offset},
                        .stream_db = position.db};
  for (const SnapshotExtra& extra : extras) header.extras[extra.name] = extra.save();
  if (libraries.save) header.libraries = libraries.save();
  return header;
}

void Persistence::State::on_snapshot_saved(LogPosition position, bool compacts) {
  snapshot_offset = position.offset;
  // Unless space is the aim, a backlog's worth stays, for replicas that return after a restart.
  const uint64_t spared = compacts || !logging() ? 0 : settings.repl_backlog_size;
  obsolete_before = std::max(obsolete_before, position.offset - std::min(position.offset, spared));
  if (snapshot_anchors_log) log.anchor();
  log.on_snapshot(position.offset);
  trim_log();
}

Persistence::Ticket Persistence::request_snapshot(std::function<void(Result<SnapshotFile>)> done) {
  return state_->snapshots.request(std::move(done));
}

void Persistence::cancel_snapshot(Ticket ticket) { state_->snapshots.cancel(ticket); }

Status Persistence::reload() {
  State& state = *state_;
  if (state.engine.stream().unit_has_effects()) return fail("a transaction has changed data");
  TRY(state.snapshots.save_now());
  LoadedSnapshot loaded = TRY(load_snapshot(state.loop, state.disk, state.folder.paths().snapshot,
                                            load_options(state.engine)));
  replace_data(state.engine, loaded);
  state.snapshots.note_loaded(loaded.facts.bytes);
  return {};
}

// Receiving a snapshot.

io::Disk& Persistence::disk() const { return state_->disk; }
std::string Persistence::temporary_path() { return state_->folder.temporary_path(); }

void Persistence::install(const std::string& path, std::function<void(Status)> done) {
  state_->snapshots.set_paused(true);
  state_->incoming.load(path, [this, path, done = std::move(done)](Result<LoadedSnapshot>& loaded) {
    Status outcome = loaded ? state_->switch_to(path, *loaded) : loaded.take_error();
    cancel_install();
    done(std::move(outcome));
  });
}

void Persistence::cancel_install() {
  state_->incoming.drop();
  state_->snapshots.set_paused(false);
}

Status Persistence::State::switch_to(const std::string& path, LoadedSnapshot& loaded) {
  // From this rename on, the folder recovers to the new data.
  Status outcome = disk.rename_durably(path, folder.paths().incoming);
  if (!disk.exists(folder.paths().incoming)) return outcome;

  const SnapshotFacts& facts = loaded.facts;
  replace_data(engine, loaded);
  engine.stream().reset({facts.position.offset, facts.header.stream_db});
  end = facts.position;
  snapshot_offset = end.offset;
  obsolete_before = 0;
  loaded_keys = facts.keys;
  snapshots.note_loaded(facts.bytes);
  if (outcome) outcome = replace_files();
  if (outcome) outcome = load_header(facts.header);
  if (outcome && settings.appendonly) outcome = open_log(true);
  if (outcome) return {};
  log::error("stopping halfway through a change of data: {}", outcome.message());
  process.exit_at_once(false);
  return outcome;
}

Status Persistence::State::replace_files() {
  TRY(log.erase());
  return disk.rename_durably(folder.paths().incoming, folder.paths().snapshot);
}

Result<std::string> Persistence::load_state() const {
  return load_record(state_->folder.disk(), state_->folder.paths().state);
}

Status Persistence::save_state(std::string_view state) {
  return folder().save_record(folder().paths().state, state);
}

DataFolder& Persistence::folder() { return state_->folder; }

void Persistence::State::describe(std::string& info) const {
  const auto field = [&](std::string_view name, const auto& value) {
    info += fmt::format("{}:{}\r\n", name, value);
  };
  field("loading", 0);
  field("async_loading", incoming.pending() ? 1 : 0);
  snapshots.describe(info);
  field("rdb_last_load_keys_loaded", loaded_keys);
  field("aof_enabled", log.is_open() ? 1 : 0);
  field("aof_last_write_status", log.problem().empty() ? "ok" : "err");
  if (!log.is_open()) return;
  field("aof_current_size", snapshots.file_bytes() + log.bytes_on_disk());
  field("aof_base_size", snapshots.file_bytes());
  field("aof_buffer_length", log.unwritten_bytes());
  field("aof_pending_bio_fsync", log.syncing() ? 1 : 0);
  field("aof_segments", log.segment_count());
  field("aof_written_offset", log.written());
  field("aof_synced_offset", log.synced());
}

}  // namespace picket::node
