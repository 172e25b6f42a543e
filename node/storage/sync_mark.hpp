#pragma once

#include <optional>
#include <string>

#include "common/io/disk.hpp"
#include "node/persist/log_format.hpp"

namespace picket::node {

/// The small file beside the segments that says how far they were fsynced. One thread at a time.
///
/// Invariant: it never says more than is true, since it is written only after that fsync. So it
/// needs none of its own to be right, only to be recent. Without it recovery takes the holes of a
/// power cut for damage, so one that cannot be brought up to date is kept as it is.
class SyncMarkFile {
 public:
  /// Nothing if the folder has none that can be read.
  static std::optional<SyncMark> read(io::Disk& disk, const std::string& folder);

  SyncMarkFile(io::Disk& disk, std::string folder) : disk_(disk), folder_(std::move(folder)) {}

  /// If it fails, the next flush() tries again.
  Status write(const SyncMark& mark);
  /// Brings the last write() to disk.
  Status flush();
  /// The caller syncs the folder. Returns whether there was a file.
  Result<bool> remove();

 private:
  io::Disk& disk_;
  const std::string folder_;
  io::FilePtr file_;
  std::optional<SyncMark> unflushed_;
  bool name_synced_ = false;
};

}  // namespace picket::node
