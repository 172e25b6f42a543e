#pragma once

#include <string>

#include "cli/admin/commands.hpp"
#include "cli/remote/endpoint.hpp"

namespace picket::cli {

struct VerifyOptions {
  ClusterAccess access;
  /// The other side: HOST:PORT, perhaps after redis:// or rediss://. Without one, each primary
  /// is compared with its replicas.
  std::string against;
  Login against_login;
  /// A standalone node or a proxy, in place of the cluster of `access`.
  std::string node;
  /// Without a password, the cluster's secret serves.
  Login login;
};
/// Fails, after naming the keys that differ, unless both sides are equal.
Status verify(const VerifyOptions& options);

}  // namespace picket::cli
