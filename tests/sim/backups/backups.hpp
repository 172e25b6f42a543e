#pragma once

#include "tests/sim/backups/bank.hpp"

namespace picket::sim {

/// The shipped Archiver and Mirror, each on a machine that fails at random, and a Bank. The mirror
/// writes to a lone node.
class Backups {
 public:
  explicit Backups(Cluster& cluster);
  ~Backups();

  /// Call once the cluster has settled. Stops the archiver and cuts the mirror over. Both must then
  /// hold the cluster's data, and the archive must balance at random moments.
  void finish();

  [[nodiscard]] size_t moments_checked() const { return moments_checked_; }

 private:
  class Tool;

  void disturb_now_and_then();
  [[nodiscard]] bool ends(Tool& tool);
  [[nodiscard]] UnixMillis latest_clock() const;
  void check_archive(const Contents& expected);

  Cluster& cluster_;
  World& world_;
  Bank bank_{cluster_};
  Node& target_;
  std::unique_ptr<Tool> archiver_;
  std::unique_ptr<Tool> mirror_;
  bool is_finishing_ = false;
  size_t moments_checked_ = 0;
};

}  // namespace picket::sim
