// SENTINEL and its subcommands.

#include <algorithm>

#include "common/base/numbers.hpp"
#include "sentinel/server/groups.hpp"

namespace picket::sentinel {

using namespace topology;

namespace {

constexpr std::string_view kUnanswered =
    "NOQUORUM outcome unknown: no leader of the sentinels has answered, and the request may still "
    "take effect";

Result<Group> find_group(const Connection& client, std::string_view name) {
  for (Group& group : groups_of(core_of(client))) {
    if (group.name == name) return std::move(group);
  }
  return fail("ERR No such master with that name");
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
  write_replicas(client, TRY(find_group(client, args[2])));
  return {};
}

Status sentinels(Connection& client, Args args) {
  TRY(find_group(client, args[2]));
  write_sentinels(client);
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
      waiting->reply.error(kUnanswered);
    } else {
      waiting->reply.ok();
    }
    waiting->resume();
  };
  client.suspend();
  client.clients.driver.submit(Failover{group.shard->name, group.shard->epoch}, answer);
  return {};
}

/// Why the replica `id` has not been forgotten, or nothing if it has been or is back.
std::string unforgotten(const Sentinel& core, const std::string& id, const Reply& reply) {
  if (reply.outcome == Outcome::Unanswered) return std::string{kUnanswered};
  const Detector::Target* target = core.detector().find(id);
  const bool stays = reply.topology && reply.topology->node(id) && target && target->agreed_down;
  return stays ? "ERR A replica that is down stays listed: " + reply.text : "";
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
      if (core.detector().find(node->member.id)->agreed_down) gone.push_back(node->member.id);
    }
  }
  if (gone.empty()) {
    client.reply.integer(matches);
    return {};
  }
  struct Progress {
    size_t open;
    std::string error;
  };
  const auto progress = std::make_shared<Progress>(Progress{gone.size()});
  client.suspend();
  for (const std::string& node : gone) {
    const auto answer = [&core, &clients = client.clients, id = client.identity.id, node, progress,
                         matches](const Reply& reply) {
      if (progress->error.empty()) progress->error = unforgotten(core, node, reply);
      Connection* waiting = clients.find(id);
      if (--progress->open > 0 || !waiting) return;
      progress->error.empty() ? waiting->reply.integer(matches)
                              : waiting->reply.error(progress->error);
      waiting->resume();
    };
    client.clients.driver.submit(Forget{node}, answer);
  }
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
  if (!client.clients.settings.config_file.empty()) {
    if (const Status saved = rewrite_settings(client.clients); !saved)
      return fail("{}. The change is in force, but only until a restart", saved.message());
  }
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
};

constexpr Subcommand kSubcommands[] = {
    {"ckquorum", 3, check_quorum, "<name>: whether enough sentinels are up for a failover"},
    {"failover", 3, failover, "<name>: hand the shard over to a replica"},
    {"flushconfig", 2, flush_config, ": rewrite the configuration file"},
    {"get-master-addr-by-name", 3, master_address, "<name>: the primary's host and port"},
    {"help", 2, help, ": this list"},
    {"master", 3, master, "<name>: the state of one primary"},
    {"masters", 2, masters, ": the state of every primary"},
    {"monitor", -2, refuse_monitor, ": not needed, since shards register by themselves"},
    {"myid", 2, my_id, ": this sentinel's id"},
    {"remove", -2, refuse_remove, ": not available; see picket forget"},
    {"replicas", 3, replicas, "<name>: the state of each replica"},
    {"reset", 3, reset_groups, "<pattern>: forget the replicas that are down"},
    {"sentinels", 3, sentinels, "<name>: the state of the other sentinels"},
    {"set", -5, set_options, "<name> <option> <value> ...: change a setting, for all shards"},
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

Status sentinel_command(Connection& client, Args args) {
  const Subcommand* found = find_subcommand(args[1]);
  if (!found)
    return fail("ERR unknown subcommand '{}'. Try SENTINEL HELP.", args[1].substr(0, 128));
  if (found->arity < 0 ? std::ssize(args) < -found->arity : std::ssize(args) != found->arity)
    return fail("ERR wrong number of arguments for 'sentinel|{}' command", found->name);
  return found->run(client, args);
}

}  // namespace picket::sentinel
