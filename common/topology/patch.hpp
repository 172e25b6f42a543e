#pragma once

#include <cstdint>
#include <vector>

#include "common/topology/topology.hpp"

/// A document, told as its difference from an earlier one. Any thread.
namespace picket::topology {

/// One step along a list: pass over some old records, keep some, then add some new ones. Old
/// records after the last step are dropped.
struct Edit {
  uint32_t drop = 0;
  uint32_t keep = 0;
  uint32_t add = 0;
};

struct Patch {
  uint64_t base_version = 0;
  /// The new document, with only the records that the edits add.
  Topology news;
  std::vector<Edit> voters;
  std::vector<Edit> shards;
  std::vector<Edit> nodes;
  std::vector<Edit> proxies;
  std::vector<Edit> moves;
  bool keeps_configuration = false;  ///< It is the base's, and left out of `news`.
};

/// patched(base, diff(base, next)) equals `next`, for any valid `next` of the same cluster.
Patch diff(const Topology& base, const Topology& next);
/// Fails unless the patch fits `base` and the outcome passes validate().
Result<TopologyPtr> patched(const Topology& base, const Patch& patch);

}  // namespace picket::topology
