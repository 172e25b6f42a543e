#include "node/storage/persistence.hpp"

#include <fmt/format.h>

#include "common/base/log.hpp"
#include "common/base/plural.hpp"
#include "node/storage/compaction.hpp"
#include "node/storage/incoming_snapshot.hpp"
#include "node/storage/log.hpp"
#include "node/storage/recovery.hpp"
#include "node/storage/snapshots.hpp"

namespace picket::node {
namespace {

constexpr std::string_view kSnapshotRefusal =
    "MISCONF Errors writing the snapshot: writes are refused until one succeeds, because "
    "stop-writes-on-bgsave-error is set. The server's log has the cause.";
constexpr std::string_view kUnloggedRefusal =
    "MISCONF Errors writing the snapshot: it must first hold what this node was sent as a replica";
/// A replica whose disk fails stops reading when this much of the stream waits to be written.
constexpr uint64_t kMostUnwritten = 64 << 20;
/// A burst of writes can fill a small disk between two ticks.
constexpr uint64_t kRoomCheckStep = 1 << 20;
/// With less room than this, the log is about to refuse writes.
constexpr uint64_t kAllButFull = 8 << 20;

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
  void finish_install(const std::string& path, Result<LoadedSnapshot>& loaded);
  void tick();
  void pursue_sync_goal();
  void consider_compaction();
  [[nodiscard]] CompactionFacts compaction_facts() const;
  [[nodiscard]] uint64_t free_disk() const {
    const Result<uint64_t> bytes = disk.free_bytes(folder.paths().root);
    return bytes ? *bytes : UINT64_MAX;
  }
  [[nodiscard]] std::string_view write_refusal() const;
  void heed_log_problem();
  void trim_log();
  void describe(Figures& figures) const;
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
  /// An fsync was asked for up to here, before the log had come so far.
  std::optional<uint64_t> sync_goal;
  /// Whether the running snapshot started after the log did.
  bool snapshot_anchors_log = false;
  bool has_unlogged_changes = false;
  uint64_t loaded_keys = 0;
  std::string replay_failure;
  Instant last_periodic_sync;
  /// The stream's end when a compaction was last considered, and when one last started.
  uint64_t considered_at = 0;
  uint64_t compacted_at = 0;
  std::function<void(Status)> on_installed;
  /// The log's problem, for as long as the engine holds removals back because of it.
  std::string heeded_problem;

  Log log{loop, disk, settings, folder.paths().log, [this] { report_progress(); }};
  Snapshots snapshots{loop, engine, folder, *this};
  IncomingSnapshot incoming{loop, disk, process, engine,
                            [this] { return !engine.busy() && snapshots.at_rest(); }};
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
  engine.guards().add(GuardStage::Storage, [&persistence](const Call& call) -> Status {
    if (persistence.loading() && !call.command.has(catalog::Flag::Loading)) [[unlikely]]
      return fail("LOADING Picket is loading the dataset in memory");
    if (!call.flags.has(catalog::Flag::Write) || persistence.write_refusal().empty()) return {};
    return fail(persistence.write_refusal());
  });
  engine.on_settings_changed.emplace_back(
      [&](auto& before) { return persistence.reconfigure(before); });
  engine.info_sections.emplace("persistence",
                               [&](Figures& figures) { persistence.state_->describe(figures); });
  return self;
}

Persistence::Persistence(std::unique_ptr<State> state) : state_(std::move(state)) {}
Persistence::~Persistence() = default;

void Persistence::add_extra(SnapshotExtra extra) { state_->extras.push_back(std::move(extra)); }
std::vector<std::string> Persistence::library_sources() const {
  return state_->libraries.save ? state_->libraries.save() : std::vector<std::string>{};
}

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
  if (!found.log.shortfall.empty()) log::warning("{}: writes are missing", found.log.shortfall);
  if (found.snapshot.bytes + found.replayed_bytes > 0) {
    log::info("loaded {} and {} bytes of {} in {} ms", counted(found.snapshot.keys, "key"),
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
  const bool log_suffices = state.log.seal().ok() && (logging() || !state.log.is_open());
  const bool wanted = save == FinalSave::Always || !state.settings.save.empty() || !log_suffices;
  if (save == FinalSave::Never || !wanted) return {};
  if (loading()) {
    return save == FinalSave::Always ? fail("the data is being replaced by the primary's")
                                     : Status{};
  }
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
  state_->pursue_sync_goal();
  state_->heed_log_problem();
  if (state_->end.offset >= state_->considered_at + kRoomCheckStep) state_->consider_compaction();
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

void Persistence::request_sync() {
  state_->sync_goal = state_->engine.stream().offset();
  state_->log.request_sync();
  if (state_->log.written() >= state_->sync_goal) state_->sync_goal.reset();
}

void Persistence::State::pursue_sync_goal() {
  if (!sync_goal || log.written() < *sync_goal) return;
  sync_goal.reset();
  log.request_sync();
}

void Persistence::on_progress(std::function<void()> listener) {
  state_->listeners.push_back(std::move(listener));
}

std::string_view Persistence::write_refusal() const { return state_->write_refusal(); }

std::string_view Persistence::State::write_refusal() const {
  if (snapshots.stops_writes()) return kSnapshotRefusal;
  if (has_unlogged_changes) return kUnloggedRefusal;
  return log.problem().empty() ? heeded_problem : log.problem();
}

std::string Persistence::write_problem() const {
  if (write_refusal().empty()) return {};
  const bool of_snapshot = state_->snapshots.stops_writes() || state_->has_unlogged_changes;
  const std::string_view error = of_snapshot ? state_->snapshots.failure() : write_refusal();
  // A disk's error ends with its cause, after a path of any length.
  const size_t colon = error.rfind(": ");
  return fmt::format("{} ({})", colon == error.npos ? error : error.substr(colon + 2),
                     of_snapshot ? "the snapshot" : "the log");
}

bool Persistence::takes_stream() const {
  Engine& engine = state_->engine;
  return !engine.holds().snapshot_lags && engine.stream().offset() <= written() + kMostUnwritten;
}

void Persistence::State::heed_log_problem() {
  if (log.problem().empty() == heeded_problem.empty() || engine.busy()) return;
  // A DEL that cannot be logged would hold up every later read of its slot. Expired keys are then
  // only hidden, so writes must stay refused until the hold has ended.
  heeded_problem = log.problem();
  engine.holds().set(Holder::Persistence, heeded_problem.empty() ? Hold::Nothing : Hold::Writes);
}

PlannedRead Persistence::plan_read(uint64_t offset, size_t limit) const {
  return logging() ? state_->log.plan_read(offset, limit) : nullptr;
}

void Persistence::pin(std::optional<uint64_t> offset) { state_->pinned = offset; }

void Persistence::State::tick() {
  // A compaction is the way out of a full disk, so the log does not compete for its last room.
  if (!log.problem().empty() && !(snapshots.compacting() && compaction_facts().is_short_of_room()))
    log.retry();
  heed_log_problem();
  pursue_sync_goal();
  const Instant now = loop.now();
  if (now >= last_periodic_sync + 900ms) {
    last_periodic_sync = now;
    if (settings.appendfsync != AppendFsync::No) log.request_sync();
    log.flush_mark();
  }
  trim_log();
  snapshots.apply_save_rules();
  if (log.is_open() && (log.wants_rescue() || !log.anchored())) snapshots.request_compaction();
  if (has_unlogged_changes) snapshots.request_compaction();
  consider_compaction();
}

void Persistence::State::consider_compaction() {
  considered_at = end.offset;
  if (logging() && compaction_facts().call_for_compaction(settings)) snapshots.request_compaction();
}

CompactionFacts Persistence::State::compaction_facts() const {
  const auto since = [&](uint64_t offset) { return end.offset - std::min(end.offset, offset); };
  return {.snapshot = snapshots.file_bytes(),
          .grown = since(snapshot_offset),
          .reclaimable = since(std::max(obsolete_before, log.oldest())),
          .since_attempt = since(compacted_at),
          .memory = process.used_bytes(),
          .free_disk = free_disk(),
          .log_failing = !log.problem().empty()};
}

void Persistence::State::trim_log() {
  if (obsolete_before == 0) return;
  // A replica that lags can start over, which is better than refusing every client's writes.
  const bool spares = pinned && *pinned < obsolete_before && free_disk() >= kAllButFull;
  log.trim(spares ? *pinned : obsolete_before);
}

// Snapshots.

SnapshotHeader Persistence::State::on_snapshot_starting(bool compacts) {
  if (compacts) {
    compacted_at = end.offset;
    if (free_disk() < kAllButFull) log.give_back_reserve();
    log.roll();
  }
  snapshot_anchors_log = log.is_open();
  const EffectStream::Position position = engine.stream().position();
  SnapshotHeader header{.position = LogPosition{end.lineage, position.offset},
                        .stream_db = position.db,
                        .used_memory = process.used_bytes()};
  for (const SnapshotExtra& extra : extras) header.extras[extra.name] = extra.save();
  if (libraries.save) header.libraries = libraries.save();
  return header;
}

void Persistence::State::on_snapshot_saved(LogPosition position, bool compacts) {
  snapshot_offset = position.offset;
  has_unlogged_changes = false;
  // Unless space is the aim, a backlog's worth stays, for replicas that return after a restart.
  const uint64_t spared = compacts || !logging() ? 0 : settings.repl_backlog_size;
  obsolete_before = std::max(obsolete_before, position.offset - std::min(position.offset, spared));
  if (snapshot_anchors_log) log.anchor();
  log.on_snapshot(position.offset);
  trim_log();
}

Persistence::RequestId Persistence::request_snapshot(
    std::function<void(Result<SnapshotFile>)> done) {
  return state_->snapshots.request(std::move(done));
}

void Persistence::cancel_snapshot(RequestId id) { state_->snapshots.cancel(id); }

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

void Persistence::save_unlogged_changes() {
  state_->has_unlogged_changes = state_->log.is_open() && !state_->snapshots.save_now().ok();
}

// Receiving a snapshot.

io::Disk& Persistence::disk() const { return state_->disk; }
std::string Persistence::temporary_path() { return state_->folder.temporary_path(); }

void Persistence::install(const std::string& path, std::function<void(Status)> done) {
  state_->snapshots.set_paused(true);
  state_->on_installed = std::move(done);
  state_->incoming.load(path, [this, path](auto& loaded) { state_->finish_install(path, loaded); });
}

void Persistence::State::finish_install(const std::string& path, Result<LoadedSnapshot>& loaded) {
  Status outcome = loaded ? switch_to(path, *loaded) : loaded.take_error();
  if (!outcome && incoming.emptied()) {
    log::error("stopping, to start again from the old data on disk: {}", outcome.message());
    return process.exit_at_once(false);
  }
  incoming.note_refilled();
  incoming.drop();
  snapshots.set_paused(false);
  if (const auto done = std::exchange(on_installed, nullptr)) done(std::move(outcome));
}

bool Persistence::loading() const { return state_->incoming.emptied(); }

void Persistence::cancel_install() {
  state_->on_installed = nullptr;
  if (loading()) return;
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
  snapshot_offset = considered_at = compacted_at = end.offset;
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
  // Without it a node of a cluster cannot start, not even to serve reads.
  if (state_->free_disk() < kAllButFull) state_->log.give_back_reserve();
  Status saved = folder().save_record(folder().paths().state, state);
  state_->log.retry();
  return saved;
}

DataFolder& Persistence::folder() { return state_->folder; }

void Persistence::State::describe(Figures& figures) const {
  figures.add("loading", incoming.emptied() ? 1 : 0);
  figures.add("async_loading", incoming.pending() && !incoming.emptied() ? 1 : 0);
  figures.add(
      {"refusing_writes", {"refusing_writes", "Whether writes get MISCONF because of the disk."}},
      write_refusal().empty() ? 0 : 1);
  if (const uint64_t bytes = free_disk(); bytes != UINT64_MAX)
    figures.add({"disk_free_bytes",
                 {"disk_free_bytes", "The room that is left on the data folder's disk."}},
                bytes);
  snapshots.describe(figures);
  figures.add("rdb_last_load_keys_loaded", loaded_keys);
  figures.add("aof_enabled", log.is_open() ? 1 : 0);
  figures.add_state(
      {"aof_last_write_status", {"log_failing", "Whether the log cannot be written."}},
      !log.problem().empty(), "err", "ok");
  if (!log.is_open()) return;
  figures.add({"aof_current_size", {"log_size_bytes", "The log and its snapshot, on disk."}},
              snapshots.file_bytes() + log.bytes_on_disk());
  figures.add("aof_base_size", snapshots.file_bytes());
  figures.add("aof_buffer_length", log.unwritten_bytes());
  figures.add("aof_pending_bio_fsync", log.syncing() ? 1 : 0);
  figures.add("aof_segments", log.segment_count());
  figures.add("aof_written_offset", log.written());
  figures.add("aof_synced_offset", log.synced());
}

}  // namespace picket::node
