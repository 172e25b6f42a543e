// /status.json, from which the page draws itself.
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "common/base/utf8.hpp"
#include "common/topology/holdings.hpp"
#include "sentinel/server/observatory.hpp"

namespace picket::sentinel {
namespace {

namespace json = boost::json;
using topology::Overview;

constexpr int kPageFormat = 1;

/// An array with `convert` of each item.
json::array list_of(const auto& items, const auto& convert) {
  json::array list;
  for (const auto& item : items) list.emplace_back(convert(item));
  return list;
}

json::value address_json(const topology::Addresses& addresses) {
  return json::string{as_utf8(addresses.peer.text())};
}

void add_holdings(json::object& to, const topology::Holdings& holdings) {
  to["slots"] = list_of(holdings.slots, [](const auto& range) {
    return json::array{range.first, range.last};
  });
  to["databases"] = json::array(holdings.databases.begin(), holdings.databases.end());
}

/// The sentinels that hold a node or a proxy to be down.
json::array votes_json(const Detector& detector, const std::string& id) {
  const Detector::Target* target = detector.find(id);
  if (target == nullptr) return {};
  return list_of(detector.votes_against(*target), as_utf8);
}

json::object node_json(const Overview& overview, const Detector& detector,
                       const topology::NodeRecord& node) {
  const topology::Report report = overview.report_of(node);
  return {{"address", address_json(node.addresses)},
          {"primary", overview.is_primary(node)},
          {"state", overview.state_of(node)},
          {"zone", as_utf8(node.zone)},
          {"down_votes", votes_json(detector, node.member.id)},
          {"lag_bytes", report.lag_bytes},
          {"keys", report.keys},
          {"used_memory", report.used_memory},
          {"commands_per_second", report.commands_per_second}};
}

void add_cluster(json::object& to, const Overview& overview, const Detector& detector) {
  const topology::Topology& topology = *overview.topology;
  to["cluster_id"] = as_utf8(topology.cluster_id);
  to["topology_version"] = topology.version;
  to["quorum"] = detector.quorum();
  to["problems"] = list_of(overview.problems(), as_utf8);
  to["alarms"] = list_of(overview.alarms(), as_utf8);
  to["warnings"] = list_of(overview.warnings(), as_utf8);
  to["feature_level"] = format_as(topology.feature_level);
  to["holding_back"] = list_of(overview.holding_back(), [](const topology::Remark& it) {
    return json::object{{"process", as_utf8(it.process)}, {"reason", as_utf8(it.text)}};
  });
  to["shards"] = list_of(topology.shards, [&](const topology::Shard& shard) {
    const auto describe = [&](const auto* node) { return node_json(overview, detector, *node); };
    json::object entry{{"name", as_utf8(shard.name)},
                       {"epoch", shard.epoch},
                       {"served", overview.is_served(shard)},
                       {"nodes", list_of(overview.nodes_of(shard), describe)}};
    add_holdings(entry, topology::holdings_of(shard));
    return entry;
  });
  to["moves"] = list_of(topology.moves, [](const topology::Move& move) {
    const char* phase = !move.attempt              ? "waiting"
                        : move.attempt->handed_off ? "handed off"
                                                   : "copying";
    json::object entry{
        {"source", as_utf8(move.source)}, {"target", as_utf8(move.target)}, {"phase", phase}};
    add_holdings(entry, move.remaining);
    return entry;
  });
  to["move_failure"] = as_utf8(topology.move_failure);
  to["sentinels"] = list_of(topology.voters, [&](const topology::Voter& voter) {
    return json::object{{"id", as_utf8(voter.id)},
                        {"address", address_json(voter.addresses)},
                        {"up", overview.is_up(voter.id)},
                        {"leader", voter.id == overview.health.leader}};
  });
  to["spares"] = list_of(topology.spares, [&](const topology::NodeRecord& spare) {
    return json::object{{"address", address_json(spare.addresses)},
                        {"up", overview.is_up(spare.member.id)},
                        {"down_votes", votes_json(detector, spare.member.id)}};
  });
  to["proxies"] = list_of(topology.proxies, [&](const topology::ProxyRecord& proxy) {
    return json::object{{"address", address_json(proxy.addresses)},
                        {"up", overview.is_up(proxy.id)},
                        {"down_votes", votes_json(detector, proxy.id)}};
  });
}

}  // namespace

std::string status_json(const Sentinel& core, const std::optional<Overview>& overview,
                        const Chronicle& chronicle, UnixMillis now) {
  json::object status{{"format", kPageFormat},
                      {"picket_version", PICKET_VERSION},
                      {"time", now},
                      {"sentinel", as_utf8(core.consensus().id())},
                      {"term", core.consensus().term()},
                      {"formed", overview.has_value()}};
  if (overview) add_cluster(status, *overview, core.detector());
  status["failovers"] = list_of(chronicle.failovers(), [](const Chronicle::Failover& it) {
    return json::object{{"time", it.time},      {"shard", as_utf8(it.shard)},
                        {"epoch", it.epoch},    {"from", as_utf8(it.from)},
                        {"to", as_utf8(it.to)}, {"planned", it.planned}};
  });
  status["throughput"] = list_of(chronicle.samples(), [](const Chronicle::Sample& it) {
    return json::array{it.time, it.commands_per_second};
  });
  return json::serialize(status) + "\n";
}

}  // namespace picket::sentinel
