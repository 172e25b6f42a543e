#include "node/core/replication/sync_files.hpp"

#include <atomic>

#include "node/engine/engine.hpp"

namespace picket::node {

using repl::Offset;

namespace {

constexpr uint64_t kSpillTrimStep = 16 << 20;
constexpr size_t kMostUnstoredBytes = 2 << 20;

}  // namespace

/// A snapshot that is being received. It is the other thread's; `outcome` only until `failed`.
struct SyncFiles::Incoming {
  void store(uint64_t at, std::string_view bytes) {
    if (failed) return;
    outcome = write(at, bytes);
    failed = !outcome;
  }

  Status write(uint64_t at, std::string_view bytes) {
    if (!file) file = TRY(disk.create(path));
    TRY(file->write_at(at, bytes));
    file->start_writeback(at, bytes.size());
    return {};
  }

  /// If this fails, the next start removes the file.
  void remove() {
    (void)disk.remove(path);
    file.reset();
  }

  io::Disk& disk;
  const std::string path;
  io::FilePtr file;
  Status outcome;
  std::atomic<bool> failed = false;
};

SyncFiles::SyncFiles(io::Loop& loop, Engine& engine, Persistence& persistence)
    : engine_(engine), persistence_(persistence), background_(loop, "picket-sync") {}

void SyncFiles::retain(std::optional<Offset> offset) {
  persistence_.pin(offset);
  stream_.forget_before(offset.value_or(UINT64_MAX));
  if (!spill_) return;
  if (!offset || *offset >= spill_end_) return let_go(spill_);
  if (*offset < spill_start_ + kSpillTrimStep) return;
  // A replica that always lags a little would otherwise make the file grow for ever.
  spill_start_ = *offset;
  background_.run(
      [file = spill_, sent = spill_start_ - spill_origin_] { file->discard_front(sent); });
}

Status SyncFiles::spill(Offset offset, std::string_view bytes) {
  if (!spill_ || offset != spill_end_) {
    let_go(spill_);
    spill_ = TRY(persistence_.disk().create(persistence_.temporary_path()));
    spill_origin_ = spill_start_ = spill_end_ = offset;
    TRY(persistence_.disk().remove(spill_->path()));
  }
  TRY(spill_->write_at(offset - spill_origin_, bytes));
  spill_end_ += bytes.size();
  return {};
}

bool SyncFiles::is_spilled(Offset offset) const {
  return spill_ && offset >= spill_start_ && offset < spill_end_;
}

Result<std::string_view> SyncFiles::read_stream(Offset offset, size_t limit) {
  if (!is_spilled(offset) && (!persistence_.logging() || offset < persistence_.oldest())) {
    return fail("the stream at offset {} is no longer kept", offset);
  }
  return stream_.read(offset, limit, [this](Offset from, size_t most) {
    if (!is_spilled(from)) return persistence_.plan_read(from, most);
    return plan_file_read(spill_, from - spill_origin_, std::min(most, spill_end_ - from));
  });
}

void SyncFiles::make_snapshot(std::function<void(Result<repl::SnapshotFile>)> done) {
  request_ =
      persistence_.request_snapshot([this, done = std::move(done)](Result<SnapshotFile> made) {
        request_.reset();
        if (!made) return done(made.take_error());
        outgoing_ = *made;
        done(repl::SnapshotFile{made->offset, made->size});
      });
}

Result<std::string_view> SyncFiles::read_snapshot(uint64_t at, size_t limit) {
  return snapshot_.read(at, limit, [this](uint64_t from, size_t most) {
    if (from >= outgoing_.size) return PlannedRead{};
    return plan_file_read(outgoing_.file, from, std::min(most, outgoing_.size - from));
  });
}

void SyncFiles::drop_snapshot() {
  if (const auto request = std::exchange(request_, std::nullopt)) {
    persistence_.cancel_snapshot(*request);
  }
  snapshot_.forget_before(UINT64_MAX);
  let_go(outgoing_.file);
}

Status SyncFiles::store_snapshot(uint64_t at, std::string_view bytes) {
  if (at == 0) {
    discard_stored_snapshot();
    incoming_ = std::make_shared<Incoming>(persistence_.disk(), persistence_.temporary_path());
  }
  if (incoming_->failed) return fail(incoming_->outcome.message());
  unstored_bytes_ += bytes.size();
  background_.run([file = incoming_, at, part = std::string{bytes}] { file->store(at, part); },
                  [this, size = bytes.size()] {
                    unstored_bytes_ -= size;
                    request_turn();
                  });
  return {};
}

bool SyncFiles::congested() const { return unstored_bytes_ > kMostUnstoredBytes; }

void SyncFiles::discard_stored_snapshot() {
  if (incoming_) background_.run([file = std::exchange(incoming_, nullptr)] { file->remove(); });
}

void SyncFiles::install_snapshot(std::function<void(Status)> done) {
  const std::shared_ptr<Incoming> stored = std::exchange(incoming_, nullptr);
  background_.run([stored] { stored->failed ? stored->remove() : stored->file.reset(); },
                  [this, stored, done = std::move(done)] {
                    if (stored->failed) return done(stored->outcome.take_error());
                    persistence_.install(stored->path, done);
                  });
}

void SyncFiles::let_go(std::shared_ptr<const io::File>& file) {
  if (file) engine_.host().discard(std::exchange(file, nullptr));
}

void SyncFiles::request_turn() { engine_.host().request_turn(); }

}  // namespace picket::node
