#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/remote/endpoint.hpp"

namespace picket::cli {

/// A primary, and the replicas that should equal it.
struct CopyGroup {
  std::string name;
  Endpoint primary;
  /// The address of each, by node id. Any other replica that the primary has is checked too.
  std::map<std::string, std::string> replicas;
  /// For a node whose replicas no sentinel lists: to find none is then a failure.
  bool needs_replica = false;
};

/// Has all the primaries compare their data with their replicas' at once, and prints progress and
/// each key that differs. Fails unless every replica was checked to the end, and is equal.
Status verify_copies(const std::vector<CopyGroup>& groups);

}  // namespace picket::cli
