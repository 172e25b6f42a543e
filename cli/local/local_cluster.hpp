#pragma once

#include <deque>
#include <filesystem>
#include <string>
#include <vector>

#include "cli/admin/admin.hpp"
#include "cli/local/child.hpp"

namespace picket::cli {

/// A cluster of child processes on loopback: the proxy on `port`, three sentinels on the next
/// ports, then each shard's nodes, then any further proxies. Destroying it kills them. One thread.
class LocalCluster {
 public:
  static constexpr int kSentinels = 3;
  static constexpr int kMaxNodes = 40;
  static constexpr const char* kHost = "127.0.0.1";

  struct Shape {
    int shards = 3;
    int replicas = 1;
    int proxies = 1;
  };

  LocalCluster(Shape shape, uint16_t port, const std::filesystem::path& folder);

  /// Gives each of the settings in `flags` to the children whose role uses it.
  Status configure(const std::vector<std::string>& flags);
  /// Starts nothing if a port is taken.
  Status start();
  /// Stops the children in the order that needs no failover. An interrupt makes it kill them.
  void stop(const Interrupts& interrupts);

  /// What the cluster still lacks, such as a replica in sync. Empty once every child is at work.
  [[nodiscard]] std::string missing(const Overview& overview) const;

  [[nodiscard]] std::deque<Child>& children() { return children_; }
  [[nodiscard]] std::vector<Address> sentinels() const;
  /// As --sentinels takes them.
  [[nodiscard]] std::string sentinel_list() const;
  [[nodiscard]] std::unique_ptr<Admin> admin() const {
    return std::make_unique<Admin>(sentinels(), common_.control_secret());
  }

 private:
  /// Gives this process and the children the secrets and certificates that the flags name.
  Status secure();
  [[nodiscard]] Status check_ports() const;

  uint16_t port_;
  std::deque<Child> children_;
  Settings common_;
};

}  // namespace picket::cli
