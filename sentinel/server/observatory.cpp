#include "sentinel/server/observatory.hpp"

#include "common/runtime/clock.hpp"
#include "sentinel/server/groups.hpp"
#include "sentinel/server/page/files.hpp"

namespace picket::sentinel {
namespace {

using monitor::Metrics;
using topology::Overview;

void measure_shard(const Overview& overview, const Detector& detector, const topology::Shard& shard,
                   Metrics& metrics) {
  Metrics::Labels labels{{"shard", shard.name}};
  const auto nodes = overview.nodes_of(shard);
  const auto in_sync = std::ranges::count_if(
      nodes, [&](const auto* node) { return overview.state_of(*node) == "in sync"; });
  metrics.add({"shard_served", "Whether the shard has a working primary."},
              overview.is_served(shard), labels);
  metrics.add({"shard_epoch", "Raised by each promotion."}, shard.epoch, labels);
  metrics.add({"shard_slots", "Slots that the shard owns."}, shard.slot_count(), labels);
  metrics.add({"shard_replicas", "Its nodes but for the primary, working or not."},
              overview.topology->replicas_of(shard).size(), labels);
  metrics.add({"shard_replicas_in_sync", "Its replicas that could take over."}, in_sync, labels);
  for (const topology::NodeRecord* node : nodes) {
    labels["node"] = node->addresses.peer.text();
    metrics.add({"node_up", "Whether the node answers this sentinel."},
                overview.is_up(node->member.id), labels);
    metrics.add({"node_lag_bytes", "How far the node is behind its primary."},
                overview.report_of(*node).lag_bytes, labels);
    const Detector::Target* target = detector.find(node->member.id);
    metrics.add({"node_down_votes", "Sentinels that hold the node to be down."},
                target ? detector.votes_against(*target).size() : 0, labels);
  }
}

void measure_cluster(const Overview& overview, Metrics& metrics) {
  const topology::Topology& topology = *overview.topology;
  const auto is_up = [&](const auto& process) { return overview.is_up(process.id); };
  metrics.add({"sentinels_up", "Voters that this one hears, itself included."},
              overview.sentinels_up());
  metrics.add({"proxies_up", "Proxies that answer this sentinel."},
              std::ranges::count_if(topology.proxies, is_up));
  size_t slots = 0;
  size_t databases = 0;
  for (const topology::Move& move : topology.moves) {
    for (const auto& range : move.remaining.slots) slots += range.last - range.first + 1;
    databases += move.remaining.databases.size();
  }
  metrics.add({"moving_slots", "Slots that are still to move."}, slots);
  metrics.add({"moving_databases", "Databases that are still to move."}, databases);
}

}  // namespace

Observatory::Observatory(const Clients& clients)
    : clients_(clients),
      core_(clients.driver.core()),
      sampler_(clients.loop),
      monitor_(clients.loop) {}

Status Observatory::listen() {
  TRY(monitor_.listen(clients_.settings));
  monitor::Monitor::Subject subject{[this] { return readiness(); },
                                    [this](Metrics& metrics) { measure(metrics); }};
  for (const PageFile& file : page_files()) {
    subject.documents[std::string{file.path}] = {file.type,
                                                 [&file] { return std::string{file.text}; }};
  }
  subject.documents["/status.json"] = {"application/json", [this] {
                                         on_event();
                                         return status_json(core_, overview(), chronicle_,
                                                            runtime::unix_millis());
                                       }};
  subject.documents["/top.json"] = {"application/json", [this] { return top_json(); }};
  monitor_.watch(std::move(subject));
  sampler_.every(Chronicle::kSamplePeriod, [this] {
    on_event();
    if (const auto& topology = core_.topology())
      chronicle_.sample(*topology, core_.detector(), runtime::unix_millis());
  });
  return {};
}

void Observatory::on_event() { chronicle_.on_topology(core_.topology(), runtime::unix_millis()); }

std::string Observatory::top_json() {
  constexpr Duration kFreshFor = 1500ms;
  constexpr Duration kStaleAfter = 10s;
  const Settings& settings = clients_.settings;
  const std::string& secret = settings.control_secret();
  const std::string& password = secret.empty() ? settings.requirepass : secret;
  // Key names would otherwise be open to anybody who cannot log in.
  if (settings.http_password.empty() && !password.empty())
    return R"({"withheld":"The cluster has a password, so these lists need http-password."})";
  const Instant now = runtime::now();
  if (now > top_asked_ + kStaleAfter) top_ = "{}";
  if (!top_round_ && core_.topology() && now > top_asked_ + kFreshFor) {
    top_asked_ = now;
    top_round_.emplace(clients_.loop, *core_.topology(), client::Login{.password = password},
                       [this](const client::TopLists& lists) {
                         top_ = lists.json();
                         top_round_.reset();
                       });
  }
  return top_;
}

std::optional<Overview> Observatory::overview() const {
  if (!core_.topology()) return std::nullopt;
  return Overview{core_.topology(), core_.health(runtime::now())};
}

Status Observatory::readiness() const {
  const Consensus& consensus = core_.consensus();
  if (!core_.topology()) return fail("the sentinels have not agreed on a topology yet");
  if (!core_.topology()->voter(consensus.id())) return fail("this sentinel is not a voter");
  if (consensus.leader().empty()) return fail("the sentinels have no leader");
  return {};
}

void Observatory::measure(Metrics& metrics) const {
  Figures figures;
  clients_.state_clients(figures);
  clients_.state_requests(figures);
  state_quorum(core_, figures);
  metrics.add(figures);
  const auto now = overview();
  if (!now) return;
  measure_cluster(*now, metrics);
  for (const topology::Shard& shard : now->topology->shards) {
    measure_shard(*now, core_.detector(), shard, metrics);
  }
  constexpr Metric kFailovers{"failovers_total", "Promotions that this sentinel has seen."};
  for (const auto& [shard, counts] : chronicle_.counts()) {
    metrics.add(kFailovers, counts.planned, {{"shard", shard}, {"kind", "planned"}});
    metrics.add(kFailovers, counts.unplanned, {{"shard", shard}, {"kind", "unplanned"}});
  }
}

}  // namespace picket::sentinel
