#include "sentinel/planner/databases.hpp"

#include <algorithm>

#include "common/base/log.hpp"
#include "common/topology/holdings.hpp"

namespace picket::sentinel {

using namespace topology;

void plan_databases(Topology& draft, const View& view) {
  // A shard that is being drained must get none.
  if (draft.feature_level < FeatureLevel::MoreDatabases || !draft.moves.empty()) return;
  uint32_t needed = 0;
  for (const NodeRecord& node : draft.nodes) {
    if (const Report* report = view.report(node.member))
      needed = std::clamp<uint32_t>(report->databases, needed, kDatabaseCount);
  }
  const uint32_t present = draft.database_count();
  if (needed <= present) return;

  std::vector<Shard*> owners;
  for (Shard& shard : draft.shards) {
    if (!holdings_of(shard).empty()) owners.push_back(&shard);
  }
  for (uint32_t database = present; database < needed; ++database) {
    Shard& owner = *owners[(database - 1) % owners.size()];
    owner.databases.push_back(database);
    ++owner.revision;
  }
  ++draft.slots_version;
  log::info("Raising the number of databases to {}", needed);
}

}  // namespace picket::sentinel
