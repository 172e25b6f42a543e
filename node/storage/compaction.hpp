#pragma once

#include <cstdint>

#include "common/settings/settings.hpp"

namespace picket::node {

/// What decides whether the log is compacted now. All sizes are in bytes.
struct CompactionFacts {
  uint64_t snapshot = 0;       ///< The last one's file.
  uint64_t grown = 0;          ///< The stream since then.
  uint64_t reclaimable = 0;    ///< The log that a compaction would delete.
  uint64_t since_attempt = 0;  ///< The stream since one last started.
  uint64_t memory = 0;         ///< In use, which a snapshot hardly ever exceeds.
  uint64_t free_disk = 0;
  bool log_failing = false;

  /// Whether the log is about to take the room that the next snapshot needs.
  [[nodiscard]] bool is_short_of_room() const;
  [[nodiscard]] bool call_for_compaction(const Settings& settings) const;
};

}  // namespace picket::node
