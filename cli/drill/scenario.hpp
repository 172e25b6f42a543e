#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/drill/ground.hpp"
#include "cli/drill/load.hpp"
#include "cli/local/child.hpp"

namespace picket::cli {

enum class Victim { Primary, Replica, SentinelLeader, Slot };

struct Scenario {
  std::string_view name;
  Fault fault;
  Victim victim;
  std::string_view description;
  /// Clients also move money between accounts on every shard.
  bool has_bank = false;

  [[nodiscard]] bool needs_two_shards() const { return has_bank || fault == Fault::SlotMove; }
  /// A live process will not erase its disk or cut its network.
  [[nodiscard]] bool can_run_live() const {
    return fault != Fault::Partition && fault != Fault::ZonePartition &&
           fault != Fault::RestartEmpty;
  }
};

std::span<const Scenario> scenarios();

/// One run of one scenario.
struct Trial {
  struct Event {
    Instant at;
    std::string text;
  };

  const Scenario* scenario = nullptr;
  Instant began;
  Instant ended;
  std::vector<Event> events;
  std::vector<Lane> lanes;
  Duration outage{};
  DrillFindings findings;
  std::string first_proxy_error;
};

/// Loads the shard, injects the fault, waits until the cluster has dealt with it, heals it, and
/// judges the history. Fails only if the run cannot be completed; broken promises are findings.
Result<Trial> run_trial(const Scenario& scenario, Ground& ground, const DrillOptions& options,
                        const Interrupts& interrupts);

}  // namespace picket::cli
