#pragma once

#include <functional>
#include <vector>

#include "node/engine/call.hpp"

namespace picket::node {

/// The checks that a command passes before it runs, in this order.
enum class GuardStage : uint8_t { Access, Placement, Memory, Storage };

/// Decides which commands are refused. Services add the checks. A transaction's commands pass when
/// queued and again, all of them, before the first one runs; a script's pass one by one.
/// Invariant: a command that is refused has not run.
class Guards {
 public:
  /// An Error refuses the command.
  using Guard = std::function<Status(const Call&)>;

  void add(GuardStage stage, Guard guard);

  Status admit(const Call& call) const {
    for (const auto& [stage, guard] : guards_) TRY(guard(call));
    return {};
  }
  /// Asks the guards of one stage only.
  Status admit_at(GuardStage only, const Call& call) const;

 private:
  std::vector<std::pair<GuardStage, Guard>> guards_;
};

}  // namespace picket::node
