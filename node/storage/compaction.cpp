#include "node/storage/compaction.hpp"

#include <algorithm>

namespace picket::node {

bool CompactionFacts::is_short_of_room() const {
  const uint64_t next_snapshot = std::min(snapshot + grown, memory);
  // The log goes on growing while the snapshot is written, so it may use only half of what is over.
  return free_disk < next_snapshot + next_snapshot / 4 + reclaimable;
}

bool CompactionFacts::call_for_compaction(const Settings& settings) const {
  const uint64_t percentage = settings.auto_aof_rewrite_percentage;
  if (percentage == 0) return false;
  if (grown > 0 && snapshot + grown >= settings.auto_aof_rewrite_min_size &&
      grown * 100 / percentage >= snapshot) {
    return true;
  }
  if (!is_short_of_room()) return false;
  constexpr uint64_t kSmallestGain = 256 << 10;
  // Where writes are refused anyway, an attempt that may not fit costs nothing.
  if (log_failing) return reclaimable >= kSmallestGain;
  // Otherwise it would take the log's room, and many small gains would take the disk's time.
  return free_disk >= std::min(snapshot, memory) &&
         std::min(reclaimable, since_attempt) >= std::max(snapshot / 4, kSmallestGain);
}

}  // namespace picket::node
