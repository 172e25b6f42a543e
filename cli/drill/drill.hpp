#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cli/admin/commands.hpp"

namespace picket::cli {

struct DrillOptions {
  std::vector<std::string> scenarios;     ///< Empty: all that the cluster allows.
  ClusterAccess access{.sentinels = ""};  ///< Without sentinels: a throwaway local cluster.
  std::string shard;                      ///< Of a live cluster. Empty: its first.
  int rounds = 1;
  int64_t max_outage_millis = 0;  ///< Zero: no limit.
  bool json = false;
  std::string html_path;

  // For a throwaway cluster
  uint16_t port = 7400;
  std::string durability = "sync";
  int64_t down_after_millis = 1000;
};

/// Injects each fault under checked load, reports, and fails if a promise or a limit was broken.
Status drill(const DrillOptions& options);

/// The scenarios with a line on each, for --help.
std::string describe_scenarios();

}  // namespace picket::cli
