#include "node/storage/sync_mark.hpp"

namespace picket::node {
namespace {

std::string mark_path(const std::string& folder) { return folder + "/synced"; }

}  // namespace

std::optional<SyncMark> SyncMarkFile::read(io::Disk& disk, const std::string& folder) {
  const Result<io::FilePtr> file = disk.open(mark_path(folder));
  if (!file) return std::nullopt;
  const Result<std::string> bytes = (*file)->read_at(0, kSyncMarkBytes);
  return bytes ? parse_sync_mark(*bytes) : std::nullopt;
}

Status SyncMarkFile::write(const SyncMark& mark) {
  unflushed_ = mark;
  if (!file_) {
    // Overwriting needs no room, and leaves no moment at which the file is empty.
    const std::string path = mark_path(folder_);
    file_ = TRY(disk_.exists(path) ? disk_.open_for_writing(path) : disk_.create(path));
    name_synced_ = false;
  }
  Buffer bytes;
  append_sync_mark(bytes, mark);
  return file_->write_at(0, bytes.view());
}

Status SyncMarkFile::flush() {
  if (!unflushed_) return {};
  // After an fsync that failed, the kernel takes the page for written.
  TRY(write(*unflushed_));
  TRY(file_->sync());
  if (!name_synced_) TRY(disk_.sync_folder(folder_));
  name_synced_ = true;
  unflushed_.reset();
  return {};
}

Result<bool> SyncMarkFile::remove() {
  file_.reset();
  unflushed_.reset();
  const bool existed = disk_.exists(mark_path(folder_));
  TRY(disk_.remove(mark_path(folder_)));
  return existed;
}

}  // namespace picket::node
