#pragma once

#include <algorithm>
#include <deque>

#include "common/base/time.hpp"

namespace picket::node {

/// Tells how long data has been as it is, from the mark of its last change. With that a proxy can
/// read several shards atomically in one round. Keyspace thread only.
///
/// Invariant: an age is never too great. It counts from the end of the turn that made the change,
/// and only for as long as this node has served the data.
class Ages {
 public:
  /// The end of a turn, at which the stream stands at `offset`.
  void note(uint64_t offset, Instant now) {
    if (!turns_.empty() && turns_.back().offset >= offset) return;
    if (turns_.size() == kTurns) turns_.pop_front();
    turns_.push_back({offset, now});
  }
  /// Everything counts as changed: the node has only just begun to serve some of it.
  void restart() { turns_.clear(); }

  [[nodiscard]] Duration of(uint64_t mark, Instant now) const {
    const auto turn = std::ranges::lower_bound(turns_, mark, {}, &Turn::offset);
    return turn == turns_.end() ? Duration{} : std::max(now - turn->end, Duration{});
  }

 private:
  static constexpr size_t kTurns = 4096;

  struct Turn {
    uint64_t offset;
    Instant end;
  };

  std::deque<Turn> turns_;
};

}  // namespace picket::node
