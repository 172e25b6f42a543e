#include "node/core/replication/sync_files.hpp"

#include "node/engine/engine.hpp"

namespace picket::node {

using repl::Offset;

namespace {

constexpr uint64_t kSpillTrimStep = 16 << 20;

}  // namespace

void SyncFiles::retain(std::optional<Offset> offset) {
  persistence_.pin(offset);
  if (!spill_) return;
  if (!offset || *offset >= spill_end_) return let_go(spill_);
  if (*offset < spill_start_ + kSpillTrimStep) return;
  // A replica that always lags a little would otherwise make the file grow for ever.
  spill_start_ = *offset;
  spill_->discard_front(spill_start_ - spill_origin_);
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

Result<std::string_view> SyncFiles::read_stream(Offset offset, size_t limit) {
  if (spill_ && offset >= spill_start_ && offset < spill_end_) {
    chunk_ = TRY(spill_->read_at(offset - spill_origin_, std::min(limit, spill_end_ - offset)));
  } else if (!persistence_.logging() || offset < persistence_.oldest()) {
    return fail("the stream at offset {} is no longer kept", offset);
  } else {
    chunk_ = offset < persistence_.written() ? TRY(persistence_.read(offset, limit)) : "";
  }
  return std::string_view{chunk_};
}

void SyncFiles::make_snapshot(std::function<void(Result<repl::SnapshotFile>)> done) {
  request_ =
      persistence_.request_snapshot([this, done = std::move(done)](Result<SnapshotFile> made) {
        request_.reset();
        if (!made) return done(made.take_error());
        outgoing_ = made->file;
        done(repl::SnapshotFile{made->offset, made->size});
      });
}

Result<std::string_view> SyncFiles::read_snapshot(uint64_t at, size_t limit) {
  chunk_ = TRY(outgoing_->read_at(at, limit));
  return std::string_view{chunk_};
}

void SyncFiles::drop_snapshot() {
  if (const auto request = std::exchange(request_, std::nullopt)) {
    persistence_.cancel_snapshot(*request);
  }
  let_go(outgoing_);
}

Status SyncFiles::store_snapshot(uint64_t at, std::string_view bytes) {
  if (at == 0) {
    discard_stored_snapshot();
    incoming_ = TRY(persistence_.disk().create(persistence_.temporary_path()));
  }
  TRY(incoming_->write_at(at, bytes));
  incoming_->start_writeback(at, bytes.size());
  return {};
}

void SyncFiles::discard_stored_snapshot() {
  // If this fails, the next start removes the file.
  if (incoming_) (void)persistence_.disk().remove(incoming_->path());
  let_go(incoming_);
}

void SyncFiles::install_snapshot(std::function<void(Status)> done) {
  persistence_.install(incoming_->path(), std::move(done));
  incoming_.reset();
}

void SyncFiles::let_go(std::shared_ptr<const io::File>& file) {
  if (file) engine_.host().discard(std::exchange(file, nullptr));
}

}  // namespace picket::node
