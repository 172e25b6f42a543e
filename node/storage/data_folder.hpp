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
  /// Redis's append-only file, in its two forms.
  std::string redis_manifest;
  std::string redis_single_file;
};

/// A data folder that no other process may use while this object lives.
class DataFolder {
 public:
  static Result<DataFolder> lock(io::Disk& disk, const Settings& settings);

  [[nodiscard]] io::Disk& disk() const { return disk_; }
  [[nodiscard]] const FolderLayout& paths() const { return paths_; }
  [[nodiscard]] std::string temporary_path();
  Status remove_temporaries() const;

  Result<std::string> load_state() const;
  Status save_state(std::string_view state);

 private:
  DataFolder(io::Disk& disk, FolderLayout paths, io::FilePtr lock)
      : disk_(disk), paths_(std::move(paths)), lock_(std::move(lock)) {}

  io::Disk& disk_;
  FolderLayout paths_;
  io::FilePtr lock_;
  uint64_t temporaries_ = 0;
};

}  // namespace picket::node
