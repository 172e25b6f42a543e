#include "cli/admin/overview.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "common/base/plural.hpp"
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

/// A process's zone is shown after its address.
std::string place_text(const Overview& overview, const std::string& id,
                       const topology::Addresses& addresses) {
  const std::string zone = overview.zone_of(id);
  return addresses.peer.text() + (zone.empty() ? "" : " in " + zone);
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
      row.insert(row.end(),
                 {place_text(overview, node->member.id, node->addresses),
                  primary ? "primary" : "replica", std::string{overview.state_of(*node)}});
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
    rows.push_back({"sentinel", place_text(overview, voter.id, voter.addresses),
                    overview.is_up(voter.id) ? role : "down"});
  }
  for (const auto& proxy : overview.topology->proxies) {
    rows.push_back({"proxy", place_text(overview, proxy.id, proxy.addresses),
                    overview.is_up(proxy.id) ? "up" : "down"});
  }
  for (const NodeRecord& spare : overview.topology->spares) {
    rows.push_back({"spare", place_text(overview, spare.member.id, spare.addresses),
                    overview.is_up(spare.member.id) ? "up" : "down"});
  }
  return rows;
}

std::string level_text(const Overview& overview) {
  const std::vector<topology::Remark> holders = overview.holding_back();
  std::string text = fmt::format("Feature level {}{}\n", overview.topology->feature_level,
                                 holders.empty() ? "." : ", and it cannot rise yet:");
  for (const auto& [process, reason] : holders)
    text += printable(fmt::format("  {} {}", process, reason)) + "\n";
  return text;
}

/// Nothing, for a cluster whose primaries have had none.
std::string transactions_text(const Overview& overview) {
  topology::TransactionReport all;
  for (const NodeRecord& node : overview.topology->nodes) {
    if (!overview.is_primary(node)) continue;
    const topology::TransactionReport own = overview.report_of(node).transactions;
    all.committed += own.committed;
    all.retries += own.retries;
    all.lock_waits += own.lock_waits;
    all.prepared += own.prepared;
    all.oldest_prepared_ms = std::max(all.oldest_prepared_ms, own.oldest_prepared_ms);
  }
  if (all == topology::TransactionReport{}) return {};
  return fmt::format(
      "Transactions across shards: {} committed, {} retried, {}, {} prepared{}.\n", all.committed,
      all.retries, counted(all.lock_waits, "lock wait"), all.prepared,
      all.prepared == 0 ? "" : fmt::format(" (the oldest for {} ms)", all.oldest_prepared_ms));
}

}  // namespace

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
  text += "\n" + transactions_text(overview) + level_text(overview);
  for (const std::string& warning : overview.warnings()) text += printable(warning) + "\n";
  return text;
}

}  // namespace picket::cli
