#include "common/topology/overview.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "common/base/text.hpp"

namespace picket::topology {
namespace {

/// Begins a line about a node.
std::string subject(const Overview& overview, const NodeRecord& node) {
  return fmt::format("{}: the {} {}", node.shard, overview.is_primary(node) ? "primary" : "replica",
                     node.addresses.peer.text());
}

}  // namespace

Result<const Shard*> Overview::shard(const std::string& name) const {
  if (const Shard* found = topology->shard(name)) return found;
  std::vector<std::string> names;
  for (const Shard& known : topology->shards) names.push_back(known.name);
  return fail("there is no shard '{}'; the shards are {}", printable(name),
              fmt::to_string(fmt::join(names, ", ")));
}

std::vector<const NodeRecord*> Overview::nodes_of(const Shard& shard) const {
  auto nodes = topology->replicas_of(shard);
  std::ranges::sort(nodes, {}, [](const NodeRecord* node) { return node->addresses.peer; });
  if (const NodeRecord* primary = topology->primary_of(shard)) nodes.insert(nodes.begin(), primary);
  return nodes;
}

Report Overview::report_of(const NodeRecord& node) const {
  const auto* seen = health.process(node.member.id);
  return seen ? seen->report : Report{};
}

bool Overview::is_up(const std::string& id) const {
  const auto* seen = health.process(id);
  return id == health.sentinel || (seen && seen->up && !seen->agreed_down);
}

bool Overview::is_primary(const NodeRecord& node) const {
  return topology->primary_of(*topology->shard(node.shard)) == &node;
}

bool Overview::is_served(const Shard& shard) const {
  const NodeRecord* primary = topology->primary_of(shard);
  return primary && state_of(*primary) == "serving";
}

std::string_view Overview::state_of(const NodeRecord& node) const {
  const Shard& shard = *topology->shard(node.shard);
  const Report report = report_of(node);
  if (!is_up(node.member.id)) return "down";
  if (report.loading) return "loading";
  if (report.member != node.member) return "starting";
  if (!is_primary(node)) {
    if (node.leaving) return "leaving";
    return shard.is_in_sync(node.member) && report.link_up ? "in sync" : "catching up";
  }
  if (shard.primary != node.member) return "restarted";
  if (shard.deposed || report.position.epoch < shard.epoch) return "taking over";
  return shard.successor ? "handing over" : "serving";
}

std::vector<std::string> Overview::problems() const {
  std::vector<std::string> found;
  for (const Shard& shard : topology->shards) {
    const auto known = std::ranges::find(health.problems, shard.name, &ShardProblem::shard);
    if (known != health.problems.end()) {
      found.push_back(fmt::format("{}: {}", shard.name, known->text));
    } else if (!shard.primary) {
      found.push_back(fmt::format("{}: there is no primary yet", shard.name));
    }
    for (const NodeRecord* node : nodes_of(shard)) {
      const std::string_view state = state_of(*node);
      if (state != "serving" && state != "in sync")
        found.push_back(fmt::format("{} is {}", subject(*this, *node), state));
      const std::string cause = report_of(*node).write_problem;
      if (!cause.empty() && is_up(node->member.id))
        found.push_back(
            fmt::format("{} cannot write: {}", subject(*this, *node), printable(cause)));
    }
  }
  return found;
}

std::vector<std::string> Overview::warnings() const {
  std::vector<std::string> found;
  for (const Shard& shard : topology->shards) {
    for (const NodeRecord* node : nodes_of(shard)) {
      const Report report = report_of(*node);
      if (report.differences == 0) continue;
      found.push_back(fmt::format("{} has found {} difference{} in its copy; the latest: {}",
                                  subject(*this, *node), report.differences,
                                  report.differences == 1 ? "" : "s",
                                  printable(report.last_difference)));
    }
  }
  for (const Remark& remark : health.refused)
    found.push_back(fmt::format("{} {}", remark.process, remark.text));
  return found;
}

std::vector<Remark> Overview::holding_back() const {
  // A sentinel at the cluster's level knows of no higher one, so it cannot tell of the others.
  const Voter* answering = topology->voter(health.sentinel);
  if (!answering || health.supports > topology->feature_level ||
      health.supports >= kTopFeatureLevel)
    return health.holding_back;
  return {
      {"sentinel " + answering->addresses.peer.text(),
       fmt::format("supports only level {}, and cannot tell which others do", health.supports)}};
}

}  // namespace picket::topology
