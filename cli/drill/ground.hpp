#pragma once

#include <memory>

#include "cli/admin/admin.hpp"
#include "cli/drill/drill.hpp"

namespace picket::cli {

enum class Fault { Kill, Pause, Partition, ZonePartition, RestartEmpty, Switchover, SlotMove };

/// The cluster that a drill runs on, with the means to harm it. Processes are named by the address
/// that the topology has for them. One thread.
class Ground {
 public:
  /// Starts a cluster that is thrown away with this object. It is ready for `fault` only.
  static Result<std::unique_ptr<Ground>> throwaway(const DrillOptions& options, Fault fault,
                                                   int shards);
  /// A cluster of the operator's, whose processes harm themselves when asked.
  static Result<std::unique_ptr<Ground>> live(const DrillOptions& options);
  virtual ~Ground() = default;

  virtual Admin& admin() = 0;
  /// What keeps the cluster from being whole, or empty. Fails if that can never change.
  virtual Result<std::string> missing(const Overview& overview) = 0;
  /// Fails unless the process has agreed to drills.
  virtual Status check_consent(const Address& process) = 0;
  /// Where a client that shares the node's side of a partition finds it; the same for a proxy.
  virtual Address beside(const Address& node) = 0;

  /// Any fault but Switchover and SlotMove, which are the sentinels' work.
  virtual Status inject(Fault fault, const Address& victim) = 0;
  virtual Status heal(const Address& victim) = 0;
};

}  // namespace picket::cli
