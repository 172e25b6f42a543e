#include "node/storage/snapshot_job.hpp"

#include <algorithm>
#include <atomic>

#include "common/base/memory.hpp"

namespace picket::node {
namespace {

constexpr Duration kSliceTime = 400us;
/// With this much waiting for the disk the walk rests.
constexpr size_t kRestAbove = 2 << 20;

/// Writes to unsaved keys add to it even then, up to this. It comes on top of `maxmemory`.
size_t queue_limit_for(const Engine& engine) {
  const size_t least = engine.settings().maxmemory != 0 ? 16 << 20 : 64 << 20;
  return std::max(least, engine.host().used_memory() / 8);
}

}  // namespace

/// The file's side of the job. But for the atomics, it is the disk thread's until commit() ends.
struct SnapshotJob::Output {
  void append(std::string_view bytes) {
    if (stopped) return;
    checksum = rdb::checksum(checksum, bytes);
    outcome = put(bytes);
    if (!outcome) stopped = true;
  }

  Status put(std::string_view bytes) {
    constexpr uint64_t kWritebackStep = 4 << 20;
    if (!file) file = TRY(disk.create(temporary_path));
    TRY(file->write_at(size, bytes));
    size += bytes.size();
    // One large fsync at the end would hold up the log's.
    if (size >= flushed + kWritebackStep) {
      file->start_writeback(flushed, size - flushed);
      flushed = size;
    }
    return {};
  }

  Status commit() {
    Buffer trailer;
    append_number(trailer, checksum);
    TRY(put(trailer.view()));
    TRY(file->sync());
    return disk.rename_durably(temporary_path, path);
  }

  io::Disk& disk;
  const std::string temporary_path;
  const std::string path;
  std::shared_ptr<const io::File> file;
  uint64_t size = 0;
  uint64_t flushed = 0;
  uint64_t checksum = 0;
  Status outcome;
  std::atomic<size_t> queued = 0;
  std::atomic<bool> stopped = false;
};

SnapshotJob::SnapshotJob(io::Loop& loop, io::Disk& disk, Engine& engine, Background& background,
                         const SnapshotHeader& header, std::string temporary_path, std::string path,
                         AtLimit at_limit, Done done)
    : loop_(loop),
      engine_(engine),
      background_(background),
      header_(std::make_shared<SnapshotHeader>(header)),
      queue_limit_(queue_limit_for(engine)),
      at_limit_(at_limit),
      done_(std::move(done)),
      output_(std::make_shared<Output>(disk, std::move(temporary_path), std::move(path))),
      rest_(loop) {
  const SnapshotWalker::Options options{.compress = engine.settings().rdbcompression};
  SnapshotWalker::Sink& sink = *this;
  walker_.emplace(engine.keyspace(), header, options, sink);
  background_.defer([this] { run_slice(); });
}

SnapshotJob::~SnapshotJob() {
  background_.abandon();
  output_->stopped = true;
  background_.run([output = std::move(output_)] {
    // If this fails, the next start removes it.
    (void)output->disk.remove(output->temporary_path);
  });
  if (walker_) release_writes();
}

void SnapshotJob::write(Buffer piece) {
  if (blocking_) {
    background_.wait_until([this] { return output_->queued <= kRestAbove; });
  } else if (output_->queued > queue_limit_ && at_limit_ == AtLimit::HoldWrites) {
    engine_.holds().snapshot_lags = true;
  } else if (output_->queued > queue_limit_) {
    overran_ = !output_->stopped.exchange(true) || overran_;
  }
  if (output_->stopped) return;
  output_->queued += piece.size();
  // Counted as data, it would evict keys, and each of those would add to it.
  memory::count(-std::ssize(piece.view()));
  background_.run([output = output_, piece = std::make_shared<Buffer>(std::move(piece))] {
    output->append(piece->view());
    output->queued -= piece->size();
    memory::count(std::ssize(piece->view()));
  });
}

void SnapshotJob::run_slice() {
  if (engine_.holds().snapshot_lags && output_->queued <= queue_limit_ && !engine_.busy())
    release_writes();
  if (engine_.busy() || (output_->queued > kRestAbove && !output_->stopped)) {
    return rest_.after(1ms, [this] { run_slice(); });
  }
  const Instant until = loop_.now() + kSliceTime;
  do {
    if (output_->stopped || walker_->step()) return end_walk();
  } while (loop_.now() < until);
  if (walker_->take_unblocked()) engine_.holds().retry_postponed();
  background_.defer([this] { run_slice(); });
}

void SnapshotJob::release_writes() {
  if (std::exchange(engine_.holds().snapshot_lags, false)) engine_.host().request_turn();
  engine_.holds().retry_postponed();
}

void SnapshotJob::end_walk() {
  walker_.reset();
  release_writes();
  const auto commit = [output = output_] {
    if (!output->stopped) output->outcome = output->commit();
  };
  background_.run(commit, [this] { report(); });
}

void SnapshotJob::complete_now() {
  blocking_ = true;
  if (walker_) {
    while (!output_->stopped && !walker_->step()) {
    }
    end_walk();
  }
  background_.wait();
  report();
}

void SnapshotJob::report() {
  const Done done = std::move(done_);
  if (!output_->outcome) return done(output_->outcome.take_error());
  if (overran_) return done(fail("the disk cannot keep up with the writes"));
  done(SnapshotFile{output_->file, output_->size, header_->position->offset, header_});
}

}  // namespace picket::node
