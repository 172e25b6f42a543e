#include "node/storage/incoming_snapshot.hpp"

#include <algorithm>
#include <atomic>
#include <optional>

#include "common/base/log.hpp"
#include "node/storage/recovery.hpp"

namespace picket::node {

/// But for the flag, it belongs to the loading thread while that has a job for it.
struct IncomingSnapshot::Job {
  /// `like_old` is the guess for a file that does not say how much memory its data took.
  Status examine(uint64_t spare, uint64_t like_old) {
    const io::FilePtr file = TRY(disk.open(path));
    TRY(file->sync());
    const uint64_t size = TRY(file->size());
    fits = std::max(size, stated_memory(*file).value_or(like_old)) <= spare;
    if (!fits) TRY(verify_checksum(*file, size));
    return {};
  }

  io::Disk& disk;
  std::string path;
  bool fits = true;
  std::optional<Result<LoadedSnapshot>> loaded;
  std::atomic<bool> cancelled = false;
};

IncomingSnapshot::IncomingSnapshot(io::Loop& loop, io::Disk& disk, io::Process& process,
                                   Engine& engine, std::function<bool()> may_replace)
    : loop_(loop),
      disk_(disk),
      process_(process),
      engine_(engine),
      may_replace_(std::move(may_replace)),
      loader_(loop, "picket-load"),
      retry_(loop) {}

void IncomingSnapshot::load(std::string path, Done done) {
  drop();
  done_ = std::move(done);
  job_ = std::make_shared<Job>(disk_, std::move(path));
  loader_.run(
      [job = job_, spare = spare_memory(), used = process_.used_bytes()] {
        if (Status sound = job->examine(spare, used); !sound) job->loaded = sound.take_error();
      },
      [this] {
        job_->fits && !job_->loaded ? start_loading() : when_free(&IncomingSnapshot::on_examined);
      });
}

uint64_t IncomingSnapshot::spare_memory() const {
  bool has_keys = false;
  for (int db = 0; db < engine_.keyspace().databases_in_use(); ++db) {
    const Dataset* data = engine_.keyspace().db(db).dataset();
    has_keys |= data != nullptr && data->size() > 0;
  }
  if (!has_keys) return UINT64_MAX;
  // The allocator's waste, the program and the kernel's buffers count towards the container's too.
  uint64_t limit = process_.memory_limit() / 5 * 4;
  if (const uint64_t maxmemory = engine_.settings().maxmemory) limit = std::min(limit, maxmemory);
  return limit - std::min<uint64_t>(limit, process_.used_bytes());
}

void IncomingSnapshot::when_free(Step step) {
  if (may_replace_()) return (this->*step)();
  retry_.after(1ms, [this, step] { when_free(step); });
}

void IncomingSnapshot::on_examined() {
  if (job_->loaded) return deliver();
  log::info("there is no memory for two copies, so clients get LOADING until the new one is in");
  emptied_ = true;
  auto old = std::make_shared<Keyspace>();
  engine_.changes().replace_databases([&] { engine_.keyspace().swap_contents(*old); });
  loader_.run([old = std::move(old)]() mutable { old.reset(); },
              [this] {
                // The allocator keeps freed memory for the thread that had allocated it.
                process_.release_free_memory();
                start_loading();
              });
}

void IncomingSnapshot::start_loading() {
  loader_.run(
      [&loop = loop_, job = job_, options = load_options(engine_)] {
        job->loaded = load_snapshot(loop, job->disk, job->path, options, &job->cancelled);
      },
      [this] { when_free(&IncomingSnapshot::deliver); });
}

void IncomingSnapshot::deliver() { std::exchange(done_, nullptr)(*job_->loaded); }

void IncomingSnapshot::drop() {
  if (!job_) return;
  loader_.abandon();
  retry_.cancel();
  done_ = nullptr;
  job_->cancelled = true;
  loader_.run([dropped = std::move(job_)] { (void)dropped->disk.remove(dropped->path); });
}

}  // namespace picket::node
