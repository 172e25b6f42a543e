#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/base/result.hpp"

namespace picket {
struct Settings;
}

/// The commands that operate a running cluster. Each returns when its work is done.
namespace picket::cli {

/// The sentinels of `picket up` on its default port.
inline constexpr const char* kLocalSentinels = "127.0.0.1:6380,127.0.0.1:6381,127.0.0.1:6382";

struct ClusterAccess {
  std::string sentinels = kLocalSentinels;
  /// Whether prepare() replaces `sentinels` with those of a running `picket up`.
  bool finds_local = false;
  std::string password;  ///< The cluster's secret, once prepare() has run.
  /// Flags that have the names of settings, such as "tls-cert-file", with their values.
  std::map<std::string, std::string> security;

  /// Reads the secret, and makes this process dial with TLS if the cluster does.
  Status prepare();
  [[nodiscard]] Result<Settings> as_settings() const;
};

struct StatusOptions {
  ClusterAccess access;
  double wait_seconds = 0;
  bool json = false;
  bool strict = false;
};
/// Prints the cluster, and fails unless every slot is served and every replica is in sync; if
/// `strict`, also while writes are refused or there can be no failover.
Status status(const StatusOptions& options);

struct ConfigOptions {
  ClusterAccess access;
  std::string action;  ///< "get", "set", "unset" or "changes".
  std::vector<std::string> words;
  bool json = false;
};
Status config(const ConfigOptions& options);

struct TopOptions {
  ClusterAccess access;
  bool once = false;
  bool json = false;
};
/// Prints hot keys, big keys, busy clients and slow commands, every two seconds.
Status top(const TopOptions& options);

struct FailoverOptions {
  ClusterAccess access;
  std::string shard;
  std::string target;
  bool accept_data_loss = false;
};
Status failover(const FailoverOptions& options);

struct ForgetOptions {
  ClusterAccess access;
  std::string process;
};
Status forget(const ForgetOptions& options);

struct MayStopOptions {
  ClusterAccess access;
  std::string process;
  double wait_seconds = 0;
};
/// Fails while a shard, or the sentinels' majority, depends on the process.
Status may_stop(const MayStopOptions& options);

}  // namespace picket::cli
