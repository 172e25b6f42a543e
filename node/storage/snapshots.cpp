#include "node/storage/snapshots.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "common/base/log.hpp"
#include "node/commands/arguments.hpp"

namespace picket::node {
namespace {

constexpr Duration kRetryDelay = 2s;

int64_t whole_seconds(Duration span) { return to_millis(span) / 1000; }

Error already_saving() { return fail("ERR Background save already in progress"); }

}  // namespace

Snapshots::Snapshots(io::Loop& loop, Engine& engine, DataFolder& folder, Owner& owner)
    : loop_(loop),
      engine_(engine),
      folder_(folder),
      owner_(owner),
      starter_(loop),
      reporter_(loop),
      background_(loop, "picket-save", io::Worker::Priority::Lowest) {
  Registry& registry = engine.registry();
  registry.add("save", *this, &Snapshots::save_command);
  registry.add("bgsave", *this, &Snapshots::bgsave_command);
  registry.add("bgrewriteaof", *this, &Snapshots::bgrewriteaof_command);
  registry.add("lastsave", [this](Context& ctx, Args) {
    ctx.reply.integer(saved_at_seconds_);
    return Status{};
  });
}

void Snapshots::note_loaded(uint64_t bytes) {
  file_bytes_ = bytes;
  saved_changes_ = engine_.changes().count();
  saved_at_ = loop_.now();
  saved_at_seconds_ = whole_seconds(loop_.unix_time());
}

Status Snapshots::save_command(Context& ctx, Args /*args*/) {
  if (served_.save) return already_saving();
  if (const Status saved = save_now(); !saved) return fail("ERR {}", saved.message());
  ctx.reply.ok();
  return {};
}

Status Snapshots::bgsave_command(Context& ctx, Args args) {
  if (args.size() == 2 && iequals(args[1], "cancel")) return cancel_bgsave(ctx);
  if (args.size() > 2 || (args.size() == 2 && !iequals(args[1], "schedule"))) return syntax_error();
  if (served_.save) return already_saving();
  waiting_.save = true;
  ctx.reply.simple(start_for(ctx) ? "Background saving started" : "Background saving scheduled");
  return {};
}

/// A snapshot that a replica or a compaction shares goes on for them.
Status Snapshots::cancel_bgsave(Context& ctx) {
  const bool running = std::exchange(served_.save, false);
  if (!std::exchange(waiting_.save, false) && !running) {
    return fail("ERR Background saving is currently not in progress or scheduled");
  }
  if (running && !served_.any()) interrupt();
  ctx.reply.simple(running ? "Background saving cancelled"
                           : "Scheduled background saving cancelled");
  return {};
}

Status Snapshots::bgrewriteaof_command(Context& ctx, Args /*args*/) {
  if (served_.compaction) {
    return fail("ERR Background append only file rewriting already in progress");
  }
  waiting_.compaction = true;
  ctx.reply.simple(start_for(ctx) ? "Background append only file rewriting started"
                                  : "Background append only file rewriting scheduled");
  return {};
}

bool Snapshots::start_for(const Context& ctx) {
  const bool at_once = at_rest() && !paused_ && ctx.call.origin == Origin::Client;
  at_once ? start() : start_soon();
  return at_once;
}

Snapshots::RequestId Snapshots::request(SnapshotJob::Done done) {
  waiting_.replicas.emplace(++last_id_, std::move(done));
  start_soon();
  return last_id_;
}

void Snapshots::cancel(RequestId id) {
  waiting_.replicas.erase(id);
  reports_.erase(id);
  if (served_.replicas.erase(id) == 0 || served_.any()) return;
  log::info("snapshot cancelled: no replica wants it any more");
  interrupt();
  start_soon();
}

void Snapshots::request_compaction() {
  if (served_.compaction || waiting_.compaction || !may_retry()) return;
  waiting_.compaction = true;
  start_soon();
}

Status Snapshots::save_now() {
  if (paused_) return fail("the data is being replaced by the primary's");
  interrupt();
  waiting_.save = true;
  start();
  job_->complete_now();
  if (!failure_.empty()) return fail(failure_);
  return {};
}

void Snapshots::set_paused(bool paused) {
  paused_ = paused;
  paused ? interrupt() : start_soon();
}

void Snapshots::apply_save_rules() {
  if (job_ || waiting_.save || !may_retry()) return;
  const uint64_t changes = engine_.changes().count() - saved_changes_;
  const Duration age = loop_.now() - saved_at_;
  waiting_.save =
      stops_writes() || std::ranges::any_of(engine_.settings().save, [&](SaveRule rule) {
        return changes >= rule.changes && age >= rule.period;
      });
  start_soon();
}

bool Snapshots::may_retry() const {
  return failure_.empty() || loop_.now() >= started_at_ + *last_took_ + kRetryDelay;
}

bool Snapshots::stops_writes() const {
  const Settings& settings = engine_.settings();
  return save_failed_ && settings.stop_writes_on_bgsave_error && !settings.save.empty();
}

void Snapshots::start_soon() {
  if (!waiting_.any() || starter_.pending()) return;
  starter_.after(engine_.busy() ? 1ms : 0ms, [this] {
    if (!at_rest() || paused_ || !waiting_.any()) return;
    if (engine_.busy()) return start_soon();
    engine_.keyspace().set_time(loop_.unix_millis());
    start();
  });
}

void Snapshots::start() {
  served_ = std::exchange(waiting_, {});
  winding_down_ = false;
  started_at_ = loop_.now();
  const SnapshotHeader header = owner_.on_snapshot_starting(served_.compaction);
  job_ = std::make_unique<SnapshotJob>(
      loop_, folder_.disk(), engine_, background_, header, folder_.temporary_path(),
      folder_.paths().snapshot,
      insists_ ? SnapshotJob::AtLimit::HoldWrites : SnapshotJob::AtLimit::GiveUp,
      [this, position = *header.position, changes = engine_.changes().count()](
          Result<SnapshotFile> file) { finish(position, changes, std::move(file)); });
}

void Snapshots::interrupt() {
  if (!job_) return;
  job_.reset();
  // Until then its pieces are still in memory, and the next one's would come on top.
  winding_down_ = true;
  background_.run([] {},
                  [this] {
                    winding_down_ = false;
                    start_soon();
                  });
  Demand unserved = std::exchange(served_, {});
  waiting_.save |= unserved.save;
  waiting_.compaction |= unserved.compaction;
  waiting_.replicas.merge(unserved.replicas);
}

void Snapshots::finish(LogPosition position, uint64_t changes, Result<SnapshotFile> file) {
  insists_ = job_->overran();
  if (insists_) {
    log::warning("starting the snapshot again, with writes waiting for it: {}", file.message());
    return interrupt();
  }
  job_.reset();
  Demand served = std::exchange(served_, {});
  last_took_ = loop_.now() - started_at_;
  if (file) {
    log::info("saved a snapshot of {} bytes in {} ms", file->size, to_millis(*last_took_));
    note_loaded(file->size);
    saved_changes_ = changes;
    saves_ += served.save ? 1 : 0;
    compactions_ += served.compaction ? 1 : 0;
    failure_.clear();
    save_failed_ = compaction_failed_ = false;
    owner_.on_snapshot_saved(position, served.compaction);
  } else {
    log::error("the snapshot failed: {}", file.message());
    failure_ = file.message();
    save_failed_ |= served.save;
    compaction_failed_ |= served.compaction;
  }

  // Replicas are told from the loop, since this may be the middle of a SAVE.
  for (auto& [id, done] : served.replicas) {
    reports_[id] = [done = std::move(done), failure = failure_,
                    saved = file ? *file : SnapshotFile{}] {
      failure.empty() ? done(saved) : done(fail(failure));
    };
  }
  reporter_.after(0ms, [this] {
    while (!reports_.empty()) reports_.extract(reports_.begin()).mapped()();
  });
  start_soon();
}

void Snapshots::describe(Figures& figures) const {
  const int64_t running = whole_seconds(loop_.now() - started_at_);
  const int64_t took = last_took_ ? whole_seconds(*last_took_) : -1;
  figures.add("snapshot_in_progress", job_ ? 1 : 0);
  figures.add("snapshot_holds_writes", engine_.holds().snapshot_lags ? 1 : 0);
  figures.add("rdb_changes_since_last_save", engine_.changes().count() - saved_changes_);
  figures.add(
      {"rdb_bgsave_in_progress", {"snapshot_running", "Whether a snapshot is being written."}},
      served_.save || waiting_.save ? 1 : 0);
  figures.add({"rdb_last_save_time",
               {"last_snapshot_time_seconds", "When one last succeeded, as Unix time."}},
              saved_at_seconds_);
  figures.add_state(
      {"rdb_last_bgsave_status", {"snapshot_failing", "Whether the last snapshot failed."}},
      save_failed_, "err", "ok");
  figures.add("rdb_last_bgsave_time_sec", took);
  figures.add("rdb_current_bgsave_time_sec", served_.save ? running : -1);
  figures.add("rdb_saves", saves_);
  figures.add("aof_rewrite_in_progress", served_.compaction ? 1 : 0);
  figures.add("aof_rewrite_scheduled", waiting_.compaction ? 1 : 0);
  figures.add("aof_last_rewrite_time_sec", compactions_ > 0 ? took : -1);
  figures.add("aof_current_rewrite_time_sec", served_.compaction ? running : -1);
  figures.add("aof_last_bgrewrite_status", compaction_failed_ ? "err" : "ok");
  figures.add("aof_rewrites", compactions_);
}

}  // namespace picket::node
