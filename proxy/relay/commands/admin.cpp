// The commands about the proxy as a whole: its clients, users and settings. Each visits every
// relay.

#include <map>

#include "common/base/numbers.hpp"
#include "common/frontend/client_filter.hpp"
#include "common/settings/config.hpp"
#include "common/settings/names.hpp"
#include "proxy/relay/commands/cluster_changes.hpp"
#include "proxy/relay/commands/cluster_wide.hpp"
#include "proxy/relay/subscriber.hpp"

namespace picket::proxy {
namespace {

using frontend::ClientFilter;

bool is_meant(const Client& client, const ClientFilter& filter) {
  return client.is_open() && filter.matches(client.facts());
}

Status client_list(Call& call, Args args) {
  const ClientFilter filter =
      TRY(ClientFilter::for_list(args, call.relay().acl(), call.client.id()));
  const auto lines = std::make_shared<std::map<uint64_t, std::string>>();
  call.relay().host().on_every_relay(
      [filter, lines](Relay& relay) {
        relay.for_each_client([&](const Client& client) {
          if (is_meant(client, filter)) lines->emplace(client.id(), client.describe());
        });
      },
      [pending = Pending{call.client}, lines] {
        std::string text;
        for (const auto& [id, line] : *lines) text += line + "\n";
        pending.send_with([&](resp::Writer& out) {
          out.verbatim(text);
          return Status{};
        });
      });
  return {};
}

/// The client that asked for it gets its reply first.
void disconnect(Client& client, uint64_t asker) {
  client.id() == asker ? client.quit() : client.close();
}

Status client_kill(Call& call, Args args) {
  const ClientFilter filter =
      TRY(ClientFilter::for_kill(args, call.relay().acl(), call.client.id()));
  const auto killed = std::make_shared<int64_t>();
  call.relay().host().on_every_relay(
      [filter, killed, asker = call.client.id()](Relay& relay) {
        relay.for_each_client([&](Client& client) {
          if (!is_meant(client, filter)) return;
          ++*killed;
          disconnect(client, asker);
        });
      },
      [pending = Pending{call.client}, filter, killed] {
        pending.send_with([&](resp::Writer& out) { return filter.report_killed(*killed, out); });
      });
  return {};
}

/// An ACL command on its way through the relays.
struct AclRun {
  SharedArgs words;
  uint64_t asker = 0;
  std::string user;
  Protocol protocol{};
  std::vector<std::string> replies;

  void run_at(Relay& relay) {
    access::ClientIdentity identity{asker, relay.acl()};
    if (auto known = relay.acl().find(user)) identity.user = std::move(known);
    const auto no_line = [] { return std::string{}; };
    replies.push_back(encode(protocol, [&](resp::Writer& out) {
      const Status status = access::acl_command(
          {relay.acl(), identity, out, relay.host().unix_millis(), no_line}, words->args());
      if (!status) out.error(status.message());
    }));
  }
};

std::shared_ptr<AclRun> start_acl_run(const Client& client, Args args) {
  return std::make_shared<AclRun>(
      AclRun{share(args), client.id(), client.identity.user->name(), client.identity.protocol});
}

/// The first relay makes the change and the others copy its users, so concurrent changes agree.
Status acl_change(Call& call, Args args) {
  if (changes_cluster_users(call)) return change_cluster_users(call, args);
  const auto run = start_acl_run(call.client, args);
  call.relay().host().on_every_relay(
      [run, users = std::make_shared<std::vector<access::User>>()](Relay& relay) {
        if (run->replies.empty()) {
          run->run_at(relay);
          *users = relay.acl().users();
        } else {
          relay.acl().replace(*users);
        }
        relay.configuration().review();
        relay.for_each_client([&](Client& client) {
          if (client.has_lost_access()) disconnect(client, run->asker);
        });
      },
      [pending = Pending{call.client}, run] { pending.send(run->replies.front()); });
  return {};
}

/// Each entry ends with the time of its last update.
Status merge_denials(Replies logs, size_t limit, resp::Writer& out) {
  if (!logs.front().starts_with('*')) return resp::merge_first(logs, out);
  std::multimap<int64_t, std::string_view, std::greater<>> entries;
  for (const resp::Value& log : TRY(resp::decode_all(logs))) {
    for (const resp::Value& entry : log.elements) {
      entries.emplace(entry.elements.back().integer, entry.bytes);
    }
  }
  while (entries.size() > limit) entries.erase(std::prev(entries.end()));
  out.array(entries.size());
  for (const auto& [time, entry] : entries) out.raw(entry);
  return {};
}

Status acl_log(Call& call, Args args) {
  constexpr size_t kUsualEntries = 10;
  const size_t limit = args.size() > 2 ? to_unsigned(args[2]).value_or(0) : kUsualEntries;
  const auto run = start_acl_run(call.client, args);
  call.relay().host().on_every_relay([run](Relay& relay) { run->run_at(relay); },
                                     [pending = Pending{call.client}, run, limit] {
                                       pending.send_with([&](resp::Writer& out) {
                                         return merge_denials(run->replies, limit, out);
                                       });
                                     });
  return {};
}

Status acl_query(Call& call, Args args) {
  return call.client.as_caller(call.reply, [args](const access::Caller& caller) {
    return access::acl_command(caller, args);
  });
}

/// Such as maxmemory: through the proxy, these mean the nodes'.
bool is_node_setting(std::string_view name) {
  const settings::Setting* setting = settings::find(to_lower(name));
  return setting != nullptr && setting->applies_to(ProcessRole::Node) &&
         !setting->applies_to(ProcessRole::Proxy);
}

/// If the shard does not answer, its settings are left out.
Status merge_settings(std::string_view own, std::string_view of_shard, resp::Writer& out) {
  std::map<std::string_view, std::string_view> values;
  const auto take = [&values](const Result<resp::Value>& pairs, bool from_node) {
    for (size_t i = 0; pairs && i + 1 < pairs->elements.size(); i += 2) {
      const std::string_view name = pairs->elements[i].text;
      if (is_node_setting(name) == from_node) values[name] = pairs->elements[i + 1].text;
    }
  };
  take(decode(own), false);
  take(decode(of_shard), true);
  out.map(values.size());
  for (const auto& [name, value] : values) {
    out.bulk(name);
    out.bulk(value);
  }
  return {};
}

Status config_get(Call& call, Args args) {
  settings::config_get(call.relay().settings(), args.subspan(2), call.reply);
  if (!call.relay().routes().ready()) return {};
  const Pending pending{call.client};
  Request* part = &pending.part(0, encode_request(args));
  shorten_patience({&part, 1}, pending.backend());
  pending.ask(*part, [pending, own = std::string{call.reply.buffer().view()}](auto reply) {
    pending.send_with([&](resp::Writer& out) { return merge_settings(own, reply, out); });
  });
  return {};
}

Status apply_settings(Relay& relay, Args pairs) {
  if (pairs.empty()) return {};
  TRY(settings::config_set(relay.settings(), pairs, [&relay](const Settings& before) {
    return relay.configuration().apply_settings(before);
  }));
  relay.configuration().review();
  return {};
}

/// All that can be done for a cluster that holds no settings yet.
void set_on_primaries(const Pending& pending, Args pairs) {
  std::vector<std::string_view> words{"CONFIG", "SET"};
  words.insert(words.end(), pairs.begin(), pairs.end());
  pending.backend().submit_all(
      pending.part_for_shards(encode_request(words)),
      [pending](Replies replies) { send_merged(pending, replies, true, resp::merge_first); });
}

Status config_set(Call& call, Args args) {
  if (args.size() % 2 != 0) return fail("ERR syntax error");
  const bool shares = configuration::check_level(call.relay().routes().feature_level()).ok();
  std::vector<std::string_view> own;
  std::vector<std::string_view> others;
  for (size_t i = 2; i < args.size(); i += 2) {
    const bool is_own =
        !(shares ? configuration::is_for_cluster(args[i]) : is_node_setting(args[i]));
    auto& pairs = is_own ? own : others;
    pairs.insert(pairs.end(), {args[i], args[i + 1]});
  }
  if (shares) TRY(check_cluster_settings(call.relay(), others));
  const auto reply = std::make_shared<std::string>(kOkReply);
  call.relay().host().on_every_relay(
      [pairs = share(own), reply](Relay& relay) {
        const Status status = apply_settings(relay, pairs->args());
        if (!status) *reply = encode_error(status.message());
      },
      [pending = Pending{call.client}, pairs = share(others), shares, reply] {
        if (is_error(*reply) || pairs->args().empty()) return pending.send(*reply);
        shares ? change_cluster_settings(pending, pairs) : set_on_primaries(pending, pairs->args());
      });
  return {};
}

Status config_rewrite(Call& call, Args /*args*/) {
  call.relay().acl().export_to(call.relay().settings());
  TRY(call.relay().host().save_settings(call.relay().settings()));
  call.reply.ok();
  return {};
}

}  // namespace

void add_admin_commands(Plans& plans) {
  for (const catalog::Command& command : catalog::find("acl")->subcommands()) {
    if (command.name == "acl|help") continue;
    plans[command].handler = access::changes_users(command) ? acl_change : acl_query;
  }
  plans.handle({
      {"acl|log", acl_log},
      {"client|kill", client_kill},
      {"client|list", client_list},
      {"config|get", config_get},
      {"config|rewrite", config_rewrite},
      {"config|set", config_set},
  });
}

}  // namespace picket::proxy
