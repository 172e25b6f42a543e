#include "node/core/clients/output_queue.hpp"

#include <algorithm>
#include <utility>

namespace picket::node {

uint64_t OutputQueue::release(const repl::Gate& gate) {
  const auto first_held = std::ranges::find_if(
      held_, [&](const Stretch& stretch) { return !gate.passed(stretch.ticket); });
  if (first_held == held_.begin()) return 0;
  const uint64_t before = std::exchange(released_, std::prev(first_held)->end);
  held_.erase(held_.begin(), first_held);
  return released_ - before;
}

}  // namespace picket::node
