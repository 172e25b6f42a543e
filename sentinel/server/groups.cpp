#include "sentinel/server/groups.hpp"

#include <fmt/format.h>

#include "common/runtime/clock.hpp"

namespace picket::sentinel {

using namespace topology;

namespace {

/// Redis gives every field as a string, numbers too.
class Fields {
 public:
  template <class Value>
  void add(std::string_view name, const Value& value) {
    pairs_.emplace_back(name, fmt::to_string(value));
  }
  void add_age(std::string_view name, Instant since) {
    add(name, to_millis(runtime::now() - since));
  }
  void write(resp::Writer& reply) const {
    reply.map(pairs_.size());
    for (const auto& [name, value] : pairs_) {
      reply.bulk(name);
      reply.bulk(value);
    }
  }

 private:
  std::vector<std::pair<std::string_view, std::string>> pairs_;
};

/// Null for a primary that has restarted or lost its disk, which is as good as down.
const Detector::Target* target_of(const Sentinel& core, const Member& member) {
  const Detector::Target* target = core.detector().find(member.id);
  return target && target->member == member ? target : nullptr;
}

struct Instance {
  std::string name;
  std::string_view id;
  const Addresses& addresses;
  std::string flags;
  Instant last_answer;
};

Fields common_fields(const Connection& client, const Instance& instance) {
  const Address& address = address_for(client.audience, instance.addresses);
  const int64_t silence = to_millis(runtime::now() - instance.last_answer);
  Fields fields;
  fields.add("name", instance.name);
  fields.add("ip", address.host);
  fields.add("port", address.port);
  fields.add("runid", instance.id);
  fields.add("flags", instance.flags);
  fields.add("last-ok-ping-reply", silence);
  fields.add("last-ping-reply", silence);
  fields.add("down-after-milliseconds", client.clients.settings.down_after_milliseconds.count());
  return fields;
}

void write_replica(Connection& client, const Group& group, const NodeRecord& node) {
  const Detector::Target& target = *core_of(client).detector().find(node.member.id);
  const std::string flags =
      fmt::format("{}slave{}", target.down ? "s_down," : "", target.up() ? "" : ",disconnected");
  const Report report = target.report.value_or(Report{});
  const bool in_sync = group.shard->is_in_sync(node.member) && node.member != group.shard->deposed;
  const Address& primary = address_for(client.audience, group.addresses);
  Fields fields =
      common_fields(client, {address_for(client.audience, node.addresses).text(), node.member.id,
                             node.addresses, flags, target.last_answer});
  if (target.down) fields.add_age("s-down-time", target.down_since);
  fields.add("role-reported", "slave");
  fields.add("master-link-down-time", 0);
  fields.add("master-link-status", target.up() && (report.link_up || in_sync) ? "ok" : "err");
  fields.add("master-host", primary.host);
  fields.add("master-port", primary.port);
  fields.add("slave-priority", node.priority);
  fields.add("slave-repl-offset", report.position.offset);
  fields.add("replica-announced", 1);
  fields.add("in-sync", in_sync ? 1 : 0);
  fields.write(client.reply);
}

}  // namespace

std::vector<Group> groups_of(const Sentinel& core) {
  std::vector<Group> groups;
  const TopologyPtr& topology = core.topology();
  if (!topology) return groups;
  for (const Shard& shard : topology->shards) {
    if (shard.primary)
      groups.push_back(
          {shard.name, &shard, *shard.primary, topology->primary_of(shard)->addresses});
  }
  if (!topology->proxies.empty()) {
    const ProxyRecord& proxy = topology->proxies.front();
    groups.push_back({kProxyName, nullptr, {proxy.id, 0}, proxy.addresses});
  }
  return groups;
}

std::vector<const NodeRecord*> replicas_of(const Sentinel& core, const Group& group) {
  return group.shard ? core.topology()->replicas_of(*group.shard)
                     : std::vector<const NodeRecord*>{};
}

void write_master(Connection& client, const Group& group) {
  const Sentinel& core = core_of(client);
  const Detector::Target* target = target_of(core, group.leader);
  std::string flags;
  if (!target || target->down) flags += "s_down,";
  if (!target || target->agreed_down) flags += "o_down,";
  flags += "master";
  if (!target || target->gone) flags += ",disconnected";
  if (group.shard && group.shard->successor) flags += ",failover_in_progress";
  Fields fields = common_fields(client, {std::string(group.name), group.leader.id, group.addresses,
                                         flags, target ? target->last_answer : runtime::now()});
  if (!target || target->down)
    fields.add_age("s-down-time", target ? target->down_since : runtime::now());
  if (!target || target->agreed_down)
    fields.add_age("o-down-time", target ? target->agreed_down_since : runtime::now());
  fields.add("role-reported", "master");
  fields.add("config-epoch", group.shard ? group.shard->epoch : 0);
  fields.add("num-slaves", replicas_of(core, group).size());
  fields.add("num-other-sentinels", core.topology()->voters.size() - 1);
  fields.add("quorum", core.detector().quorum());
  fields.add("failover-timeout", client.clients.settings.failover_timeout.count());
  fields.add("parallel-syncs", kMaxNodesPerShard);
  fields.write(client.reply);
}

void write_replicas(Connection& client, const Group& group) {
  const auto nodes = replicas_of(core_of(client), group);
  client.reply.array(nodes.size());
  for (const NodeRecord* node : nodes) write_replica(client, group, *node);
}

void write_sentinels(Connection& client) {
  const Sentinel& core = core_of(client);
  std::vector<Fields> others;
  for (const Voter& voter : core.topology()->voters) {
    if (voter.id == core.consensus().id()) continue;
    const Roster::Peer* peer = core.roster().find(voter.id);
    const Instant heard = peer ? peer->heard : client.clients.started;
    const char* flags = peer && peer->up ? "sentinel" : "s_down,sentinel,disconnected";
    Fields& fields = others.emplace_back(
        common_fields(client, {voter.id, voter.id, voter.addresses, flags, heard}));
    if (!peer || !peer->up) fields.add_age("s-down-time", heard);
    fields.add_age("last-hello-message", heard);
    fields.add("voted-leader", core.consensus().leader().empty() ? "?" : core.consensus().leader());
    fields.add("voted-leader-epoch", core.consensus().term());
  }
  client.reply.array(others.size());
  for (const Fields& fields : others) fields.write(client.reply);
}

void state_quorum(const Sentinel& core, Figures& figures) {
  const Consensus& consensus = core.consensus();
  const TopologyPtr& topology = core.topology();
  figures.add_state({"sentinel_role", {"sentinel_leader", "Whether this sentinel leads."}},
                    consensus.is_leader(), "leader", "follower");
  figures.add("sentinel_leader", consensus.leader());
  figures.measure({"sentinel_knows_leader", "Whether it knows a leader."},
                  !consensus.leader().empty());
  figures.add({"sentinel_term", {"sentinel_term", "Raised by each election."}}, consensus.term());
  // Until there is a topology, INFO says 0 and the metrics are absent.
  const auto add_known = [&](const Figure& figure, uint64_t value) {
    topology ? figures.add(figure, value) : figures.add(figure.field, value);
  };
  add_known({"sentinel_voters", {"sentinels", "Voters."}}, topology ? topology->voters.size() : 0);
  figures.add("cluster_id", consensus.latest() ? consensus.latest()->cluster_id : "");
  add_known(figure::kTopologyVersion, topology ? topology->version : 0);
}

void state_masters(const Connection& client, Figures& figures) {
  const Sentinel& core = core_of(client);
  const TopologyPtr& topology = core.topology();
  const std::vector<Group> groups = groups_of(core);
  figures.add("sentinel_masters", groups.size());
  figures.add("sentinel_tilt", 0);
  state_quorum(core, figures);
  size_t index = 0;
  for (const Group& group : groups) {
    const Detector::Target* target = target_of(core, group.leader);
    const char* status = !target || target->agreed_down ? "odown" : target->down ? "sdown" : "ok";
    figures.add(fmt::format("master{}", index++),
                fmt::format("name={},status={},address={},slaves={},sentinels={}", group.name,
                            status, address_for(client.audience, group.addresses).text(),
                            replicas_of(core, group).size(), topology->voters.size()));
  }
}

}  // namespace picket::sentinel
