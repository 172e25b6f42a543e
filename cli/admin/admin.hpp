#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/admin/commands.hpp"
#include "cli/admin/overview.hpp"
#include "common/control/client.hpp"

namespace picket::cli {

/// The failure of a command whose request may still take effect.
Error outcome_unknown(std::string_view cause);

Result<std::vector<Address>> sentinels_of(const ClusterAccess& access);

/// Blocking calls to a cluster's sentinels. One thread.
class Admin {
 public:
  static Result<std::unique_ptr<Admin>> open(const ClusterAccess& access);
  Admin(std::vector<Address> sentinels, const std::string& password);

  /// Fails if no sentinel answers within `patience`, or the cluster has not formed yet.
  Result<Overview> inspect(Duration patience = kUsualPatience);

  /// Has the leader do `request`, and fails with its reason if it refuses. Without an answer it
  /// fails with outcome_unknown(). Returns Done or Stale.
  Result<topology::Outcome> ask(topology::Request request);

  /// Hands `shard` over, and returns the new primary once it serves.
  Result<topology::NodeRecord> fail_over(const std::string& shard, const std::string& target = "",
                                         bool accept_data_loss = false);

  /// Returns the reply as it is, whatever its outcome.
  topology::Reply exchange(topology::Request request, Duration patience);

  static constexpr Duration kUsualPatience = 5s;

 private:
  runtime::EventLoop loop_;
  control::Client client_;
};

}  // namespace picket::cli
