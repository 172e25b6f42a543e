// SENTINEL and its subcommands, in the forms that Redis Sentinel's clients parse.

#include <algorithm>

#include "common/base/numbers.hpp"
#include "common/runtime/clock.hpp"
#include "sentinel/server/clients.hpp"

namespace picket::sentinel {

using namespace topology;

namespace {

/// What clients call a master: a shard, or the proxies.
struct Group {
  std::string_view name;
  const Shard* shard = nullptr;
  Member leader;
  Addresses addresses;
};

/// Redis gives every field as a string, numbers too.
class Fields {
 public:
  template <class Value>
  void add(std::string_view name, const Value& value) {
    pairs_.emplace_back(name, fmt::to_string(value));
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

const Sentinel& core_of(const Connection& client) { return client.clients.driver.core(); }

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

Result<Group> find_group(const Connection& client, std::string_view name) {
  for (Group& group : groups_of(core_of(client))) {
    if (group.name == name) return std::move(group);
  }
  return fail("ERR No such master with that name");
}

std::vector<const NodeRecord*> replicas_of(const Sentinel& core, const Group& group) {
  return group.shard ? core.topology()->replicas_of(*group.shard)
                     : std::vector<const NodeRecord*>{};
}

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
  fields.add("role-reported", "master");
  fields.add("config-epoch", group.shard ? group.shard->epoch : 0);
  fields.add("num-slaves", replicas_of(core, group).size());
  fields.add("num-other-sentinels", core.topology()->voters.size() - 1);
  fields.add("quorum", core.detector().quorum());
  fields.add("failover-timeout", client.clients.settings.failover_timeout.count());
  fields.add("parallel-syncs", kMaxNodesPerShard);
  fields.write(client.reply);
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

Status masters(Connection& client, Args /*args*/) {
  const std::vector<Group> groups = groups_of(core_of(client));
  client.reply.array(groups.size());
  for (const Group& group : groups) write_master(client, group);
  return {};
}

Status master(Connection& client, Args args) {
  write_master(client, TRY(find_group(client, args[2])));
  return {};
}

Status master_address(Connection& client, Args args) {
  if (const auto group = find_group(client, args[2])) {
    const Address& address = address_for(client.audience, group->addresses);
    client.reply.bulks({address.host, std::to_string(address.port)});
  } else {
    client.reply.null_array();
  }
  return {};
}

Status replicas(Connection& client, Args args) {
  const Group group = TRY(find_group(client, args[2]));
  const auto nodes = replicas_of(core_of(client), group);
  client.reply.array(nodes.size());
  for (const NodeRecord* node : nodes) write_replica(client, group, *node);
  return {};
}

Status sentinels(Connection& client, Args args) {
  TRY(find_group(client, args[2]));
  const Sentinel& core = core_of(client);
  std::vector<Fields> others;
  for (const Voter& voter : core.topology()->voters) {
    if (voter.id == core.consensus().id()) continue;
    const Roster::Peer* peer = core.roster().find(voter.id);
    const Instant heard = peer ? peer->heard : client.clients.started;
    const char* flags = peer && peer->up ? "sentinel" : "s_down,sentinel,disconnected";
    Fields& fields = others.emplace_back(
        common_fields(client, {voter.id, voter.id, voter.addresses, flags, heard}));
    fields.add("last-hello-message", to_millis(runtime::now() - heard));
    fields.add("voted-leader", core.consensus().leader().empty() ? "?" : core.consensus().leader());
    fields.add("voted-leader-epoch", core.consensus().term());
  }
  client.reply.array(others.size());
  for (const Fields& fields : others) fields.write(client.reply);
  return {};
}

Status check_quorum(Connection& client, Args args) {
  TRY(find_group(client, args[2]));
  const Sentinel& core = core_of(client);
  const std::vector<Voter>& voters = core.topology()->voters;
  const size_t usable = std::ranges::count_if(voters, [&](const Voter& voter) {
    return voter.id == core.consensus().id() || core.roster().is_up(voter.id);
  });
  if (2 * usable <= voters.size() || usable < core.detector().quorum()) {
    return fail("NOQUORUM {} usable Sentinels. A failover needs {} of the {}", usable,
                std::max(voters.size() / 2 + 1, core.detector().quorum()), voters.size());
  }
  client.reply.simple(fmt::format(
      "OK {} usable Sentinels. Quorum and failover authorization can be reached", usable));
  return {};
}

Status failover(Connection& client, Args args) {
  const Group group = TRY(find_group(client, args[2]));
  if (!group.shard) return fail("NOGOODSLAVE No suitable replica to promote");
  if (group.shard->successor) return fail("INPROG Failover already in progress");
  const auto answer = [&clients = client.clients, id = client.identity.id](const Reply& reply) {
    Connection* waiting = clients.find(id);
    if (!waiting) return;
    if (reply.outcome == Outcome::Refused) {
      waiting->reply.error("NOGOODSLAVE No suitable replica to promote");
    } else if (reply.outcome == Outcome::Unanswered) {
      waiting->reply.error("NOQUORUM The sentinels have no leader");
    } else {
      waiting->reply.ok();
    }
    waiting->resume();
  };
  client.suspend();
  client.clients.driver.submit(Failover{group.shard->name, group.shard->epoch}, answer);
  return {};
}

/// Operators use RESET to drop replicas that have gone. One that comes back registers again.
Status reset_groups(Connection& client, Args args) {
  const Sentinel& core = core_of(client);
  int64_t matches = 0;
  std::vector<std::string> gone;
  for (const Group& group : groups_of(core)) {
    if (!glob_match(args[2], group.name)) continue;
    ++matches;
    for (const NodeRecord* node : replicas_of(core, group)) {
      if (target_of(core, node->member)->agreed_down) gone.push_back(node->member.id);
    }
  }
  client.reply.integer(matches);
  if (gone.empty()) return {};
  const auto open = std::make_shared<size_t>(gone.size());
  const auto answer = [&clients = client.clients, id = client.identity.id, open](const Reply&) {
    Connection* waiting = clients.find(id);
    if (--*open == 0 && waiting) waiting->resume();
  };
  client.suspend();
  for (const std::string& id : gone) client.clients.driver.submit(Forget{id}, answer);
  return {};
}

Status set_options(Connection& client, Args args) {
  TRY(find_group(client, args[2]));
  std::vector<std::string_view> pairs;
  for (size_t i = 3; i < args.size(); i += 2) {
    const auto is_option = [&](std::string_view name) { return iequals(name, args[i]); };
    constexpr std::string_view kOptions[] = {"down-after-milliseconds", "failover-timeout",
                                             "quorum", "parallel-syncs"};
    if (i + 1 == args.size() || std::ranges::none_of(kOptions, is_option))
      return fail("ERR Unknown option or number of arguments for SENTINEL SET '{}'", args[i]);
    if (const auto number = to_integer(args[i + 1]); !number || *number <= 0)
      return fail("ERR Invalid argument '{}' for SENTINEL SET '{}'", args[i + 1], args[i]);
    // Every replica follows a new primary at once, so there is nothing to stagger.
    if (!is_option("parallel-syncs")) pairs.insert(pairs.end(), {args[i], args[i + 1]});
  }
  if (!pairs.empty()) TRY(change_settings(client.clients, pairs));
  if (!client.clients.settings.config_file.empty()) TRY(rewrite_settings(client.clients));
  client.reply.ok();
  return {};
}

Status flush_config(Connection& client, Args /*args*/) {
  if (!client.clients.settings.config_file.empty()) TRY(rewrite_settings(client.clients));
  client.reply.ok();
  return {};
}

Status my_id(Connection& client, Args /*args*/) {
  client.reply.bulk(core_of(client).consensus().id());
  return {};
}

Status refuse_monitor(Connection& /*client*/, Args /*args*/) {
  return fail("ERR Shards register by themselves: start a node with --sentinels and --shard");
}

Status refuse_remove(Connection& /*client*/, Args /*args*/) {
  return fail("ERR A shard goes with its last node: use picket forget");
}

Status help(Connection& client, Args args);

struct Subcommand {
  std::string_view name;
  int arity;  ///< As in the catalog.
  Status (*run)(Connection&, Args);
  std::string_view usage;
  bool changes = false;
};

constexpr Subcommand kSubcommands[] = {
    {"ckquorum", 3, check_quorum, "<name>: whether enough sentinels are up for a failover"},
    {"failover", 3, failover, "<name>: hand the shard over to a replica", true},
    {"flushconfig", 2, flush_config, ": rewrite the configuration file", true},
    {"get-master-addr-by-name", 3, master_address, "<name>: the primary's host and port"},
    {"help", 2, help, ": this list"},
    {"master", 3, master, "<name>: the state of one primary"},
    {"masters", 2, masters, ": the state of every primary"},
    {"monitor", -2, refuse_monitor, ": not needed, since shards register by themselves", true},
    {"myid", 2, my_id, ": this sentinel's id"},
    {"remove", -2, refuse_remove, ": not available; see picket forget", true},
    {"replicas", 3, replicas, "<name>: the state of each replica"},
    {"reset", 3, reset_groups, "<pattern>: forget the replicas that are down", true},
    {"sentinels", 3, sentinels, "<name>: the state of the other sentinels"},
    {"set", -5, set_options, "<name> <option> <value> ...: change a setting, for all shards", true},
    {"slaves", 3, replicas, "<name>: the same as REPLICAS"},
};

Status help(Connection& client, Args /*args*/) {
  client.reply.array(std::size(kSubcommands));
  for (const Subcommand& entry : kSubcommands) {
    client.reply.simple(fmt::format("{}{}{}", to_upper(entry.name),
                                    entry.usage.starts_with(':') ? "" : " ", entry.usage));
  }
  return {};
}

const Subcommand* find_subcommand(std::string_view name) {
  const auto* found = std::ranges::find_if(
      kSubcommands, [&](const Subcommand& entry) { return iequals(entry.name, name); });
  return found == std::end(kSubcommands) ? nullptr : found;
}

}  // namespace

bool changes_sentinel(std::string_view subcommand) {
  const Subcommand* found = find_subcommand(subcommand);
  return found && found->changes;
}

Status sentinel_command(Connection& client, Args args) {
  const Subcommand* found = find_subcommand(args[1]);
  if (!found)
    return fail("ERR unknown subcommand '{}'. Try SENTINEL HELP.", args[1].substr(0, 128));
  if (found->arity < 0 ? std::ssize(args) < -found->arity : std::ssize(args) != found->arity)
    return fail("ERR wrong number of arguments for 'sentinel|{}' command", found->name);
  return found->run(client, args);
}

std::vector<std::string_view> master_names(const Sentinel& core) {
  std::vector<std::string_view> names;
  for (const Group& group : groups_of(core)) names.push_back(group.name);
  return names;
}

std::string describe_masters(const Connection& client) {
  const Sentinel& core = core_of(client);
  const Consensus& consensus = core.consensus();
  const TopologyPtr& topology = core.topology();
  const std::vector<Group> groups = groups_of(core);
  std::string text = fmt::format(
      "sentinel_masters:{}\r\nsentinel_tilt:0\r\nsentinel_role:{}\r\nsentinel_leader:{}\r\n"
      "sentinel_term:{}\r\nsentinel_voters:{}\r\ncluster_id:{}\r\ntopology_version:{}\r\n",
      groups.size(), consensus.is_leader() ? "leader" : "follower", consensus.leader(),
      consensus.term(), topology ? topology->voters.size() : 0,
      consensus.latest() ? consensus.latest()->cluster_id : "", topology ? topology->version : 0);
  size_t index = 0;
  for (const Group& group : groups) {
    const Detector::Target* target = target_of(core, group.leader);
    const char* status = !target || target->agreed_down ? "odown" : target->down ? "sdown" : "ok";
    text += fmt::format("master{}:name={},status={},address={},slaves={},sentinels={}\r\n", index++,
                        group.name, status, address_for(client.audience, group.addresses).text(),
                        replicas_of(core, group).size(), topology->voters.size());
  }
  return text;
}

}  // namespace picket::sentinel
