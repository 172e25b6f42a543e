#pragma once

#include <atomic>

#include "cli/admin/commands.hpp"
#include "cli/data/commands.hpp"
#include "common/io/disk.hpp"

/// The outlets of the change feed, and the commands that read its archives.
namespace picket::cli {

struct BackupOptions {
  ClusterAccess access;
  std::string folder;
  bool follow = false;
  std::string keep;  ///< Empty: for ever.
  uint16_t http_port = 0;
};
Status backup(const BackupOptions& options);

struct RestoreOptions {
  std::string folder;
  std::string until;  ///< Empty: the archive's end.
  TargetOptions target;
  std::vector<std::string> patterns;
  bool merge = false;
};
Status restore(const RestoreOptions& options);

struct ExportOptions {
  ClusterAccess access;
  std::string file;
  std::string folder;  ///< Empty: the live cluster.
  std::string until;
  bool core_only = false;
};
Status export_rdb(const ExportOptions& options);
/// The same for SYNC at a proxy. The file has no name.
Result<std::shared_ptr<const io::File>> export_for_proxy(const Settings& settings,
                                                         const std::atomic<bool>& abandoned);

struct MirrorOptions {
  ClusterAccess access;
  std::string target;
  Login target_login;
  bool cut_over = false;
  bool replace = false;
  uint16_t http_port = 0;
};
Status mirror(const MirrorOptions& options);

/// Checks an archive, or else data files.
Status check_any(const CheckOptions& options);

}  // namespace picket::cli
