#include "common/topology/patch.hpp"

#include <algorithm>
#include <span>

namespace picket::topology {
namespace {

/// Takes out of `list` what `base` has in the same order. Returns the edits that put it back.
template <class Record>
std::vector<Edit> reduce_list(std::vector<Record>& list, const std::vector<Record>& base) {
  std::vector<Edit> edits(1);
  auto unused = base.begin();
  for (Record& record : std::exchange(list, {})) {
    const auto same = std::find(unused, base.end(), record);
    if (same == base.end()) {
      list.push_back(std::move(record));
      ++edits.back().add;
      continue;
    }
    if (same != unused || edits.back().add > 0)
      edits.push_back({.drop = static_cast<uint32_t>(same - unused)});
    ++edits.back().keep;
    unused = same + 1;
  }
  return edits;
}

template <class Record>
Status restore_list(std::vector<Record>& list, const std::vector<Record>& base,
                    const std::vector<Edit>& edits) {
  const std::vector<Record> added = std::exchange(list, {});
  std::span<const Record> old = base;
  std::span<const Record> fresh = added;
  const auto take = [&](std::span<const Record>& from, size_t count) {
    list.insert(list.end(), from.begin(), from.begin() + count);
    from = from.subspan(count);
  };
  for (const auto [drop, keep, add] : edits) {
    if (uint64_t{drop} + keep > old.size() || add > fresh.size())
      return fail("the patch runs past the end of a list");
    old = old.subspan(drop);
    take(old, keep);
    take(fresh, add);
  }
  return {};
}

}  // namespace

Patch diff(const Topology& base, const Topology& next) {
  Patch patch{base.version, next};
  patch.voters = reduce_list(patch.news.voters, base.voters);
  patch.shards = reduce_list(patch.news.shards, base.shards);
  patch.nodes = reduce_list(patch.news.nodes, base.nodes);
  patch.proxies = reduce_list(patch.news.proxies, base.proxies);
  patch.moves = reduce_list(patch.news.moves, base.moves);
  patch.keeps_configuration = next.configuration == base.configuration;
  if (patch.keeps_configuration) patch.news.configuration = {};
  return patch;
}

Result<TopologyPtr> patched(const Topology& base, const Patch& patch) {
  if (patch.base_version != base.version || patch.news.cluster_id != base.cluster_id)
    return fail("the patch is for another document");
  auto next = std::make_shared<Topology>(patch.news);
  TRY(restore_list(next->voters, base.voters, patch.voters));
  TRY(restore_list(next->shards, base.shards, patch.shards));
  TRY(restore_list(next->nodes, base.nodes, patch.nodes));
  TRY(restore_list(next->proxies, base.proxies, patch.proxies));
  TRY(restore_list(next->moves, base.moves, patch.moves));
  if (patch.keeps_configuration) next->configuration = base.configuration;
  TRY(validate(*next));
  return next;
}

}  // namespace picket::topology
