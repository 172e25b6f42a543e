#include "node/storage/sync_mark.hpp"

#include <utility>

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

void SyncMarkFile::write(const SyncMark& mark) {
  // One that stayed behind would pass ever more damage off as a power cut's.
  if (!try_write(mark)) (void)remove();
}

void SyncMarkFile::flush() {
  if (std::exchange(dirty_, false) && !try_flush()) (void)remove();
}

Status SyncMarkFile::try_write(const SyncMark& mark) {
  if (!file_) {
    // Overwriting needs no room, and leaves no moment at which the file is empty.
    const std::string path = mark_path(folder_);
    file_ = TRY(disk_.exists(path) ? disk_.open_for_writing(path) : disk_.create(path));
    name_synced_ = false;
  }
  Buffer bytes;
  append_sync_mark(bytes, mark);
  dirty_ = true;
  return file_->write_at(0, bytes.view());
}

Status SyncMarkFile::try_flush() {
  TRY(file_->sync());
  return std::exchange(name_synced_, true) ? Status{} : disk_.sync_folder(folder_);
}

Result<bool> SyncMarkFile::remove() {
  file_.reset();
  dirty_ = false;
  const bool existed = disk_.exists(mark_path(folder_));
  TRY(disk_.remove(mark_path(folder_)));
  return existed;
}

}  // namespace picket::node
