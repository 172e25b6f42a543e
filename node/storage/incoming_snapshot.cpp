#include "node/storage/incoming_snapshot.hpp"

#include <atomic>
#include <optional>

#include "node/storage/recovery.hpp"

namespace picket::node {

/// But for the flag, it is the loading thread's until deliver().
struct IncomingSnapshot::Job {
  Result<LoadedSnapshot> load(const LoadOptions& options) {
    TRY(TRY(disk.open(path))->sync());
    return load_snapshot(loop, disk, path, options, &cancelled);
  }

  io::Loop& loop;
  io::Disk& disk;
  std::string path;
  std::optional<Result<LoadedSnapshot>> loaded;
  std::atomic<bool> cancelled = false;
};

void IncomingSnapshot::load(std::string path, Done done) {
  drop();
  done_ = std::move(done);
  job_ = std::make_shared<Job>(loop_, disk_, std::move(path));
  loader_.run([job = job_, options = load_options(engine_)] { job->loaded = job->load(options); },
              [this] { deliver(); });
}

void IncomingSnapshot::deliver() {
  if (engine_.busy()) return retry_.after(1ms, [this] { deliver(); });
  std::exchange(done_, nullptr)(*job_->loaded);
}

void IncomingSnapshot::drop() {
  if (!job_) return;
  loader_.abandon();
  retry_.cancel();
  done_ = nullptr;
  job_->cancelled = true;
  loader_.run([dropped = std::move(job_)] { (void)dropped->disk.remove(dropped->path); });
}

}  // namespace picket::node
