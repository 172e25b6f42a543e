#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "cli/admin/overview.hpp"
#include "common/base/utf8.hpp"

namespace picket::cli {
namespace {

namespace json = boost::json;

constexpr int kStatusFormat = 1;

json::object node_json(const Overview& overview, const topology::Shard& shard,
                       const topology::NodeRecord& node) {
  const topology::Report report = overview.report_of(node);
  return {{"id", node.member.id},
          {"address", node.addresses.peer.text()},
          {"zone", as_utf8(overview.zone_of(node.member.id))},
          {"role", overview.is_primary(node) ? "primary" : "replica"},
          {"state", overview.state_of(node)},
          {"up", overview.is_up(node.member.id)},
          {"in_sync", shard.is_in_sync(node.member)},
          {"offset", report.position.offset},
          {"lag_bytes", report.lag_bytes},
          {"keys", report.keys},
          {"used_memory", report.used_memory},
          {"write_problem", as_utf8(report.write_problem)},
          {"transactions", report.transactions.committed},
          {"transaction_retries", report.transactions.retries},
          {"lock_waits", report.transactions.lock_waits},
          {"oldest_prepared_ms", report.transactions.oldest_prepared_ms},
          {"differences", report.differences},
          {"last_difference", as_utf8(report.last_difference)}};
}

json::object process_json(const Overview& overview, const std::string& id,
                          const topology::Addresses& addresses) {
  return {{"id", id},
          {"address", addresses.peer.text()},
          {"zone", as_utf8(overview.zone_of(id))},
          {"up", overview.is_up(id)}};
}

json::array lines_json(const std::vector<std::string>& lines) {
  json::array texts;
  for (const std::string& line : lines) texts.emplace_back(as_utf8(line));
  return texts;
}

json::array holders_json(const Overview& overview) {
  json::array holders;
  for (const auto& [process, reason] : overview.holding_back())
    holders.push_back(json::object{{"process", as_utf8(process)}, {"reason", as_utf8(reason)}});
  return holders;
}

json::array slots_json(const std::vector<topology::SlotRange>& ranges) {
  json::array slots;
  for (const auto& range : ranges) slots.push_back(json::array{range.first, range.last});
  return slots;
}

json::object move_json(const topology::Move& move) {
  const auto& [slots, databases] = move.remaining;
  return {{"source", move.source},
          {"target", move.target},
          {"slots", slots_json(slots)},
          {"databases", json::array(databases.begin(), databases.end())}};
}

json::object shard_json(const Overview& overview, const topology::Shard& shard) {
  json::array nodes;
  for (const auto* node : overview.nodes_of(shard)) {
    nodes.push_back(node_json(overview, shard, *node));
  }
  const auto* primary = overview.topology->primary_of(shard);
  return {{"name", shard.name},
          {"epoch", shard.epoch},
          {"served", overview.is_served(shard)},
          {"primary", primary ? json::value(primary->addresses.peer.text()) : json::value()},
          {"slots", slots_json(shard.slots)},
          {"databases", json::array(shard.databases.begin(), shard.databases.end())},
          {"nodes", nodes}};
}

}  // namespace

std::string to_json(const Overview& overview) {
  const topology::Topology& topology = *overview.topology;
  json::array shards;
  for (const auto& shard : topology.shards) shards.push_back(shard_json(overview, shard));
  json::array moves;
  for (const auto& move : topology.moves) moves.push_back(move_json(move));
  json::array sentinels;
  for (const auto& voter : topology.voters) {
    json::object entry = process_json(overview, voter.id, voter.addresses);
    entry["leader"] = voter.id == overview.health.leader;
    sentinels.push_back(std::move(entry));
  }
  json::array proxies;
  for (const auto& proxy : topology.proxies)
    proxies.push_back(process_json(overview, proxy.id, proxy.addresses));
  json::array spares;
  for (const auto& spare : topology.spares)
    spares.push_back(process_json(overview, spare.member.id, spare.addresses));
  std::vector<std::string> problems = overview.problems();
  const bool is_whole = problems.empty();
  for (std::string& alarm : overview.alarms()) problems.push_back(std::move(alarm));
  return json::serialize(json::object{{"format", kStatusFormat},
                                      {"cluster_id", topology.cluster_id},
                                      {"version", topology.version},
                                      {"healthy", problems.empty()},
                                      {"whole", is_whole},
                                      {"problems", lines_json(problems)},
                                      {"warnings", lines_json(overview.warnings())},
                                      {"feature_level", format_as(topology.feature_level)},
                                      {"holding_back", holders_json(overview)},
                                      {"shards", shards},
                                      {"moves", moves},
                                      {"sentinels", sentinels},
                                      {"proxies", proxies},
                                      {"spares", spares},
                                      {"configuration_version", topology.configuration.version}}) +
         "\n";
}

}  // namespace picket::cli
