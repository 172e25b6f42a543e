#include "node/server/persistence/incoming_snapshot.hpp"

#include <atomic>
#include <optional>

#include "node/server/persistence/file.hpp"
#include "node/server/persistence/recovery.hpp"

namespace picket::node {

/// But for the flag, it is the loading thread's until deliver().
struct IncomingSnapshot::Job {
  Result<LoadedSnapshot> load(const LoadOptions& options) {
    TRY(TRY(File::open(path)).sync());
    return load_snapshot(path, options, &cancelled);
  }

  std::string path;
  std::optional<Result<LoadedSnapshot>> loaded;
  std::atomic<bool> cancelled = false;
};

void IncomingSnapshot::load(std::string path, Done done) {
  drop();
  done_ = std::move(done);
  job_ = std::make_shared<Job>(std::move(path));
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
  loader_.run([dropped = std::move(job_)] { (void)remove_file(dropped->path); });
}

}  // namespace picket::node
