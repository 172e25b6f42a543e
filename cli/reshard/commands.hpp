#pragma once

#include <string>
#include <vector>

#include "cli/admin/commands.hpp"

/// The commands that move slots. They hand the sentinels a plan and watch; the sentinels finish it
/// whether or not anybody is watching.
namespace picket::cli {

struct MoveOptions {
  ClusterAccess access;
  std::vector<std::string> slots;  ///< Each is N or A-B.
  std::vector<uint32_t> databases;
  std::string target;
  bool cancel = false;
};
Status move(const MoveOptions& options);

struct RebalanceOptions {
  ClusterAccess access;
  std::string by = "slots";  ///< Or "memory", or "load".
  double watch_seconds = 5;
  bool dry_run = false;
};
Status rebalance(const RebalanceOptions& options);

struct DrainOptions {
  ClusterAccess access;
  std::string shard;
  bool dry_run = false;
};
Status drain(const DrainOptions& options);

}  // namespace picket::cli
