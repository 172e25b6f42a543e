#include "cli/admin/overview.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "common/base/text.hpp"
#include "common/topology/holdings.hpp"

namespace picket::cli {
namespace {

using topology::NodeRecord;
using topology::Shard;
using Rows = std::vector<std::vector<std::string>>;

std::string size_text(uint64_t bytes) {
  if (bytes < 1 << 10) return fmt::format("{} B", bytes);
  if (bytes < 1 << 20) return fmt::format("{:.1f} KB", bytes / 0x1p10);
  if (bytes < 1 << 30) return fmt::format("{:.1f} MB", bytes / 0x1p20);
  return fmt::format("{:.1f} GB", bytes / 0x1p30);
}

std::string slots_text(const Shard& shard) {
  if (shard.slots.empty()) return "none";
  if (shard.slots.size() == 1) {
    return fmt::format("{}-{}", shard.slots[0].first, shard.slots[0].last);
  }
  return fmt::format("{} in {} ranges", shard.slot_count(), shard.slots.size());
}

Rows node_rows(const Overview& overview) {
  Rows rows{{"SHARD", "SLOTS", "EPOCH", "NODE", "ROLE", "STATE", "KEYS", "MEMORY", "LAG"}};
  for (const Shard& shard : overview.topology->shards) {
    std::vector<std::string> head{shard.name, slots_text(shard), std::to_string(shard.epoch)};
    const auto nodes = overview.nodes_of(shard);
    if (nodes.empty()) rows.push_back(head);
    for (const NodeRecord* node : nodes) {
      const bool primary = overview.is_primary(*node);
      auto& row = rows.emplace_back(std::exchange(head, {"", "", ""}));
      row.insert(row.end(), {node->addresses.peer.text(), primary ? "primary" : "replica",
                             std::string{overview.state_of(*node)}});
      if (!overview.is_up(node->member.id)) continue;
      const topology::Report report = overview.report_of(*node);
      row.insert(row.end(), {std::to_string(report.keys), size_text(report.used_memory),
                             primary ? "" : size_text(report.lag_bytes)});
    }
  }
  return rows;
}

Rows other_rows(const Overview& overview) {
  Rows rows{{"PROCESS", "ADDRESS", "STATE"}};
  for (const auto& voter : overview.topology->voters) {
    const char* role = voter.id == overview.health.leader ? "leader" : "up";
    rows.push_back(
        {"sentinel", voter.addresses.peer.text(), overview.is_up(voter.id) ? role : "down"});
  }
  for (const auto& proxy : overview.topology->proxies) {
    rows.push_back(
        {"proxy", proxy.addresses.peer.text(), overview.is_up(proxy.id) ? "up" : "down"});
  }
  return rows;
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

topology::Report Overview::report_of(const NodeRecord& node) const {
  const auto* seen = health.process(node.member.id);
  return seen ? seen->report : topology::Report{};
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
  const topology::Report report = report_of(node);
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
    const auto known =
        std::ranges::find(health.problems, shard.name, &topology::ShardProblem::shard);
    if (known != health.problems.end()) {
      found.push_back(fmt::format("{}: {}", shard.name, known->text));
    } else if (!shard.primary) {
      found.push_back(fmt::format("{}: there is no primary yet", shard.name));
    }
    for (const NodeRecord* node : nodes_of(shard)) {
      const std::string_view state = state_of(*node);
      if (state == "serving" || state == "in sync") continue;
      found.push_back(fmt::format("{}: the {} {} is {}", shard.name,
                                  is_primary(*node) ? "primary" : "replica",
                                  node->addresses.peer.text(), state));
    }
  }
  return found;
}

std::string align_columns(const Rows& rows, std::string_view indent) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line{indent};
    for (size_t i = 0; i < row.size(); ++i) line += fmt::format("{:{}}  ", row[i], widths[i]);
    text += printable(line.substr(0, line.find_last_not_of(' ') + 1)) + "\n";
  }
  return text;
}

std::string to_tables(const Overview& overview) {
  std::string text =
      align_columns(node_rows(overview)) + "\n" + align_columns(other_rows(overview));
  if (!overview.topology->moves.empty()) text += "\n";
  for (const topology::Move& move : overview.topology->moves) {
    text += fmt::format("Still to move from {} to {}: {}\n", move.source, move.target,
                        topology::describe(move.remaining));
  }
  return text;
}

}  // namespace picket::cli
