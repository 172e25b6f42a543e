#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/base/result.hpp"

namespace picket::cli {

struct UpOptions {
  std::optional<int> shards;  ///< If not given: as `dir` was made, or 3.
  std::optional<int> replicas;
  uint16_t port = 6379;
  std::string dir = "picket-data";
  std::vector<std::string> flags;  ///< Settings, each for the processes that it applies to.
};

/// Runs a cluster on loopback until SIGINT or SIGTERM, restarting any process that dies.
Status up(const UpOptions& options);

}  // namespace picket::cli
