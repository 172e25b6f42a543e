#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/io/disk.hpp"
#include "common/settings/settings.hpp"

namespace picket::node {

/// Where things are in a data folder.
struct FolderLayout {
  explicit FolderLayout(const Settings& settings);

  std::string root;
  std::string snapshot;
  std::string log;
  /// A received snapshot that has replaced all other data, while the rest is being cleared away.
  std::string incoming;
  std::string state;
  std::string holdings;
  std::string configuration;
  /// Redis's append-only file, in its two forms.
  std::string redis_manifest;
  std::string redis_single_file;
};

/// Reads what DataFolder::save_record() wrote. Empty if there is no such file.
Result<std::string> load_record(io::Disk& disk, const std::string& path);

/// A data folder that no other process may use while this object lives.
class DataFolder {
 public:
  static Result<DataFolder> lock(io::Disk& disk, const Settings& settings);

  [[nodiscard]] io::Disk& disk() const { return disk_; }
  [[nodiscard]] const FolderLayout& paths() const { return paths_; }
  [[nodiscard]] std::string temporary_path();
  Status remove_temporaries() const;

  /// Replaces a small file in one step, with a checksum.
  Status save_record(const std::string& path, std::string_view state);

 private:
  DataFolder(io::Disk& disk, FolderLayout paths, io::FilePtr lock)
      : disk_(disk), paths_(std::move(paths)), lock_(std::move(lock)) {}

  io::Disk& disk_;
  FolderLayout paths_;
  io::FilePtr lock_;
  uint64_t temporaries_ = 0;
};

}  // namespace picket::node
