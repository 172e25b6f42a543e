#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "common/base/result.hpp"

/// How admin commands find a running `picket up`. Each leaves a notice in a folder that only its
/// user can write to, and holds a lock on it. The kernel drops the lock when the process ends, so a
/// notice that was left behind misleads nobody. A notice holds no secret.
namespace picket::cli {

struct RunningCluster {
  std::string sentinels;  ///< As --sentinels takes them.
  std::string dir;
};

/// $XDG_RUNTIME_DIR/picket, or else /tmp/picket-UID.
std::filesystem::path notice_folder();

/// Makes a cluster known for as long as it lives.
class Notice {
 public:
  Notice() = default;
  Notice(const Notice&) = delete;
  Notice& operator=(const Notice&) = delete;
  ~Notice();

  /// To be called once, by the process whose cluster holds `port`.
  Status post(const std::filesystem::path& folder, uint16_t port, const RunningCluster& cluster);

 private:
  std::filesystem::path path_;
  int descriptor_ = -1;
};

/// Those that run now, in this network namespace. Fails if others could have written to `folder`.
Result<std::vector<RunningCluster>> running_clusters(const std::filesystem::path& folder);

/// The sentinels that a command without --sentinels means. The usual ones are taken if no cluster
/// runs, and win among several; any other choice among several would be a guess, and fails.
Result<std::string> choose_sentinels(const std::vector<RunningCluster>& running,
                                     const std::string& usual);

}  // namespace picket::cli
