#pragma once

#include "node/core/placement/view.hpp"
#include "node/persist/snapshot_header.hpp"
#include "node/storage/persistence.hpp"

namespace picket::node {

/// When a snapshot was taken.
struct SnapshotTime {
  uint64_t last_mark = 0;
  uint64_t wall = 0;
  uint64_t slots_version = 0;

  static Result<SnapshotTime> parse(std::string_view text);
};

inline constexpr const char* kTimelineExtra = "timeline";

/// Has the stream's clock outlast failovers, restarts and snapshots, and accepts the records that
/// are only for the change feed. Call it before the data is recovered.
void add_timeline(Engine& engine, const io::Clock& clock, Persistence& persistence,
                  const ClusterView& view);

}  // namespace picket::node
