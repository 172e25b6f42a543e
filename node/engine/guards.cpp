#include "node/engine/guards.hpp"

#include <algorithm>

namespace picket::node {

void Guards::add(GuardStage stage, Guard guard) {
  const auto place =
      std::ranges::find_if(guards_, [&](auto& other) { return other.first > stage; });
  guards_.emplace(place, stage, std::move(guard));
}

Status Guards::admit_at(GuardStage only, const Call& call) const {
  for (const auto& [stage, guard] : guards_) {
    if (stage == only) TRY(guard(call));
  }
  return {};
}

}  // namespace picket::node
