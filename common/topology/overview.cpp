#include "common/topology/overview.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "common/base/plural.hpp"
#include "common/base/text.hpp"
#include "common/topology/holdings.hpp"

namespace picket::topology {
namespace {

/// Begins a line about a node.
std::string subject(const Overview& overview, const NodeRecord& node) {
  return fmt::format("{}: the {} {}", node.shard, overview.is_primary(node) ? "primary" : "replica",
                     node.addresses.peer.text());
}

using Lines = std::vector<std::string>;

/// It owns nothing, and nothing is on its way there.
bool is_unused(const Topology& topology, const Shard& shard) {
  return holdings_of(shard).empty() &&
         std::ranges::count(topology.moves, shard.name, &Move::target) == 0;
}

void warn_of_zones(const Overview& overview, Lines& found) {
  const Topology& topology = *overview.topology;
  for (const Shard& shard : topology.shards) {
    std::set<std::string> zones;
    for (const Member& member : shard.in_sync) zones.insert(topology.node(member.id)->zone);
    if (zones.size() != 1 || zones.contains("") || holdings_of(shard).empty()) continue;
    found.push_back(fmt::format("{}: every copy that is in sync is in one zone, {}", shard.name,
                                printable(*zones.begin())));
  }
  std::map<std::string, size_t> voters;
  for (const Voter& voter : topology.voters) ++voters[overview.zone_of(voter.id)];
  for (const auto& [zone, count] : voters) {
    if (zone.empty() || 2 * count < topology.voters.size()) continue;
    found.push_back(fmt::format("the sentinels' majority depends on one zone: {} has {} of {}",
                                printable(zone), count, topology.voters.size()));
  }
}

void warn_of_settings(const Overview& overview, Lines& found) {
  const Topology& topology = *overview.topology;
  const auto look_at = [&](const std::string& id, const std::string& name) {
    const ProcessHealth* seen = overview.health.process(id);
    if (seen == nullptr || !overview.is_up(id)) return;
    const auto add = [&](const std::string& text) {
      found.push_back(printable(name + " " + text));
    };
    const Adoption& adoption = seen->report.adoption;
    if (adoption.version < topology.configuration.version)
      add("has not applied the cluster's latest settings and users yet");
    if (!adoption.failure.empty()) add(adoption.failure);
    for (const Note& difference : adoption.differences) add(difference.text);
  };
  for (const NodeRecord& node : topology.nodes) look_at(node.member.id, subject(overview, node));
  for (const NodeRecord& spare : topology.spares)
    look_at(spare.member.id, "the spare " + spare.addresses.peer.text());
  for (const Voter& voter : topology.voters)
    look_at(voter.id, "the sentinel " + voter.addresses.peer.text());
  for (const ProxyRecord& proxy : topology.proxies)
    look_at(proxy.id, "the proxy " + proxy.addresses.peer.text());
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

std::string Overview::zone_of(const std::string& id) const {
  if (const NodeRecord* node = topology->node(id); node && !node->zone.empty()) return node->zone;
  const auto* seen = health.process(id);
  return seen ? seen->report.zone : "";
}

size_t Overview::sentinels_up() const {
  return std::ranges::count_if(topology->voters, [this](const Voter& it) { return is_up(it.id); });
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
    if (shard.is_in_sync(node.member) && report.link_up) return "in sync";
    const bool has_primary =
        shard.primary && topology->is_current(*shard.primary) && is_up(shard.primary->id);
    return has_primary ? "catching up" : "waiting for a primary";
  }
  if (shard.primary != node.member) return "restarted";
  if (shard.deposed || report.position.epoch < shard.epoch) return "taking over";
  return shard.successor ? "handing over" : "serving";
}

std::vector<std::string> Overview::problems() const {
  std::vector<std::string> found;
  for (const Shard& shard : topology->shards) {
    const auto known = std::ranges::find(health.problems, shard.name, &ShardProblem::shard);
    const bool unused = shard.primary && is_unused(*topology, shard);
    if (known != health.problems.end() && unused) {
      found.push_back(fmt::format("{}: it has no primary, but holds no data either", shard.name));
    } else if (known != health.problems.end()) {
      found.push_back(fmt::format("{}: {}", shard.name, known->text));
    } else if (!shard.primary) {
      found.push_back(fmt::format("{}: there is no primary yet", shard.name));
    }
    for (const NodeRecord* node : nodes_of(shard)) {
      const std::string_view state = state_of(*node);
      const std::string advice = unused && state == "down"
                                     ? ". The shard is empty; to remove the node: picket forget " +
                                           node->addresses.peer.text()
                                     : "";
      if (state != "serving" && state != "in sync")
        found.push_back(fmt::format("{} is {}{}", subject(*this, *node), state, advice));
      const std::string cause = report_of(*node).write_problem;
      if (!cause.empty() && is_up(node->member.id))
        found.push_back(
            fmt::format("{} cannot write: {}", subject(*this, *node), printable(cause)));
    }
  }
  return found;
}

std::vector<std::string> Overview::alarms() const {
  std::vector<std::string> found;
  for (const Shard& shard : topology->shards) {
    const NodeRecord* primary = topology->primary_of(shard);
    if (primary == nullptr || !is_up(primary->member.id) || holdings_of(shard).empty()) continue;
    if (const std::string cause = report_of(*primary).refusal; !cause.empty())
      found.push_back(
          fmt::format("{} refuses writes: {}", subject(*this, *primary), printable(cause)));
  }
  if (const size_t voters = topology->voters.size(); 2 * sentinels_up() <= voters) {
    found.push_back(
        fmt::format("the sentinels have no majority, with {} of {} up, so nothing can "
                    "fail over. Start the others",
                    sentinels_up(), voters));
  } else if (health.leader.empty()) {
    found.emplace_back("no sentinel leads, so nothing can fail over until one is elected");
  }
  return found;
}

std::vector<std::string> Overview::warnings() const {
  std::vector<std::string> found;
  for (const Shard& shard : topology->shards) {
    if (!shard.moved.empty() && is_unused(*topology, shard) && is_served(shard)) {
      found.push_back(
          fmt::format("{} is drained. To remove it, stop its nodes and run picket forget for each",
                      shard.name));
    }
    for (const NodeRecord* node : nodes_of(shard)) {
      const Report report = report_of(*node);
      if (report.differences == 0) continue;
      found.push_back(fmt::format("{} has found {} in its copy; the latest: {}",
                                  subject(*this, *node), counted(report.differences, "difference"),
                                  printable(report.last_difference)));
    }
  }
  warn_of_zones(*this, found);
  warn_of_settings(*this, found);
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
