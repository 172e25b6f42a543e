// A sentinel's answers to the commands of the catalog.

#include <algorithm>

#include <unistd.h>

#include "common/catalog/describe.hpp"
#include "common/runtime/clock.hpp"
#include "common/runtime/fault.hpp"
#include "common/runtime/files.hpp"
#include "common/settings/config.hpp"
#include "sentinel/server/groups.hpp"

namespace picket::sentinel {
namespace {

using frontend::ClientFilter;
using frontend::Names;

struct Invocation {
  Connection& client;
  const catalog::Command& command;
  const access::Caller& caller;
  Args args;
  resp::Writer& reply = client.reply;
  Clients& clients = client.clients;
};

Status answer_as_every_role(const Invocation& request) {
  const auto& [client, command, caller, args, reply, clients] = request;
  return frontend::handler_for(command)(
      {client, client.identity, command, reply, client.is_subscribed()}, args);
}

Status help(const Invocation& request) {
  catalog::write_help(request.command.root(), request.reply);
  return {};
}

Status shutdown(const Invocation& request) {
  request.clients.loop.stop();
  return {};
}

Status drill(const Invocation& request) {
  TRY(runtime::schedule_fault(request.args, request.clients.settings.allow_drills));
  request.reply.ok();
  return {};
}

Status role(const Invocation& request) {
  request.reply.array(2);
  request.reply.bulk("sentinel");
  const std::vector<Group> groups = groups_of(core_of(request.client));
  request.reply.array(groups.size());
  for (const Group& group : groups) request.reply.bulk(group.name);
  return {};
}

Status describe(const Invocation& request) {
  return catalog::describe_commands(request.args, request.clients.renames, request.reply);
}

Status acl(const Invocation& request) {
  TRY(access::acl_command(request.caller, request.args));
  if (!access::changes_users(request.command)) return {};
  request.clients.review();
  for (const auto& [id, client] : request.clients.all()) {
    if (frontend::has_lost_access(client->identity, client->channels, client->patterns))
      client->quit();
  }
  return {};
}

Status client_list(const Invocation& request) {
  const ClientFilter filter =
      TRY(ClientFilter::for_list(request.args, request.clients.acl, request.client.identity.id));
  std::string text;
  for (const auto& [id, client] : request.clients.all()) {
    if (client->matches(filter)) text += client->describe() + "\n";
  }
  request.reply.verbatim(text);
  return {};
}

Status client_kill(const Invocation& request) {
  const ClientFilter filter =
      TRY(ClientFilter::for_kill(request.args, request.clients.acl, request.client.identity.id));
  int64_t killed = 0;
  for (const auto& [id, client] : request.clients.all()) {
    if (!client->matches(filter)) continue;
    client->quit();
    ++killed;
  }
  return filter.report_killed(killed, request.reply);
}

Status client_tracking(const Invocation& request) {
  const auto exists = [&](uint64_t id) { return request.clients.find(id) != nullptr; };
  TRY(request.clients.trackers.set(request.client.identity.id,
                                   TRY(frontend::Trackers::parse(request.args, exists))));
  request.reply.ok();
  return {};
}

Status about_tracking(const Invocation& request) {
  return request.clients.trackers.answer(request.client.identity.id, request.args, request.reply);
}

Status config_get(const Invocation& request) {
  settings::config_get(request.clients.settings, request.args.subspan(2), request.reply);
  return {};
}

Status config_set(const Invocation& request) {
  TRY(change_settings(request.clients, request.args.subspan(2)));
  request.reply.ok();
  return {};
}

Status config_rewrite(const Invocation& request) {
  TRY(rewrite_settings(request.clients));
  request.reply.ok();
  return {};
}

Status info(const Invocation& request) {
  const Clients& clients = request.clients;
  const Consensus& consensus = clients.driver.core().consensus();
  const Args asked = request.args.subspan(1);
  Figures figures;
  const auto begins = [&](std::string_view title) {
    const auto selects = [&](std::string_view word) {
      return iequals(word, title) || iequals(word, "all") || iequals(word, "default") ||
             iequals(word, "everything");
    };
    if (!asked.empty() && std::ranges::none_of(asked, selects)) return false;
    figures.begin_section(title);
    return true;
  };
  if (begins("Server")) {
    figures.add("redis_version", format_as(request.clients.settings.redis_version));
    figures.add("picket_version", PICKET_VERSION);
    figures.add("redis_mode", "sentinel");
    figures.add("process_id", getpid());
    figures.add("run_id", consensus.id());
    figures.add("tcp_port", clients.settings.main_port());
    figures.add("uptime_in_seconds", to_millis(runtime::now() - clients.started) / 1000);
    figures.add("config_file", printable(clients.settings.config_file));
    figures.add("http_port", clients.settings.open_http_port());
  }
  if (begins("Clients")) clients.state_clients(figures);
  if (begins("Stats")) clients.state_requests(figures);
  if (begins("Sentinel")) state_masters(request.client, figures);
  request.reply.verbatim(figures.text());
  return {};
}

Names& subscribed(const Invocation& request) {
  return request.command.name.starts_with('p') ? request.client.patterns : request.client.channels;
}

void confirm(const Invocation& request, std::optional<std::string_view> name) {
  request.reply.push(3);
  request.reply.bulk(request.command.name);
  name ? request.reply.bulk(*name) : request.reply.null();
  request.reply.integer(static_cast<int64_t>(request.client.subscriptions()));
}

Status subscribe(const Invocation& request) {
  constexpr size_t kMaxNameBytes = 1024;
  const Args names = request.args.subspan(1);
  if (request.client.subscriptions() + names.size() > Connection::kMaxSubscriptions ||
      std::ranges::any_of(names, [](auto name) { return name.size() > kMaxNameBytes; })) {
    return fail("ERR a sentinel allows {} subscriptions of {} bytes each",
                Connection::kMaxSubscriptions, kMaxNameBytes);
  }
  for (const std::string_view name : names) {
    subscribed(request).emplace(name);
    confirm(request, name);
  }
  return {};
}

Status unsubscribe(const Invocation& request) {
  std::vector<std::string> names(request.args.begin() + 1, request.args.end());
  if (names.empty()) names.assign(subscribed(request).begin(), subscribed(request).end());
  if (names.empty()) confirm(request, std::nullopt);
  for (const std::string& name : names) {
    subscribed(request).erase(name);
    confirm(request, name);
  }
  return {};
}

using Handler = Status (*)(const Invocation&);

/// A container's name covers all of its subcommands.
constexpr std::pair<std::string_view, Handler> kHandlers[] = {
    {"acl", acl},
    {"client|caching", about_tracking},
    {"client|getredir", about_tracking},
    {"client|help", help},
    {"client|kill", client_kill},
    {"client|list", client_list},
    {"client|tracking", client_tracking},
    {"client|trackinginfo", about_tracking},
    {"command", describe},
    {"config|get", config_get},
    {"config|help", help},
    {"config|rewrite", config_rewrite},
    {"config|set", config_set},
    {"info", info},
    {"picket|drill", drill},
    {"psubscribe", subscribe},
    {"punsubscribe", unsubscribe},
    {"role", role},
    {"shutdown", shutdown},
    {"subscribe", subscribe},
    {"unsubscribe", unsubscribe},
};

/// Null for a command that a sentinel does not have.
Handler find_handler(const catalog::Command& command) {
  if (frontend::handler_for(command) != nullptr) return answer_as_every_role;
  for (const auto& [name, handler] : kHandlers) {
    if (name == command.name || name == command.root().name) return handler;
  }
  return nullptr;
}

Error unknown_command(const catalog::Command& command, Args args) {
  if (command.root().name == "client" || command.root().name == "config")
    return fail("ERR unknown subcommand '{}'. Try {} HELP.", args[1], to_upper(args[0]));
  return catalog::unknown_name(args);
}

Status execute_as(const access::Caller& caller, Connection& client, Args args) {
  const bool confined = frontend::is_confined(client.identity, client.is_subscribed());
  if (iequals(args[0], "sentinel")) {
    if (args.size() < 2) return fail("ERR wrong number of arguments for 'sentinel' command");
    TRY(access::authorize_sentinel(caller, args[1]));
    if (confined) return frontend::refuse_while_confined("sentinel");
    return sentinel_command(client, args);
  }

  const catalog::Command& command = *TRY(catalog::resolve(args));
  const Handler handler = find_handler(command);
  if (handler == nullptr) return unknown_command(command, args);
  TRY(access::authorize(caller, command, args));
  TRY(access::check_cluster_secret(caller.acl, client.identity, command));
  if (confined && !command.has(catalog::Flag::WhileSubscribed)) {
    return frontend::refuse_while_confined(command.name);
  }
  return handler({client, command, caller, args});
}

}  // namespace

Status execute(Connection& client, Args args) {
  std::vector<std::string_view> room;
  args = TRY(client.clients.renames.translate(args, room));
  return client.as_caller(
      client.reply, [&](const access::Caller& caller) { return execute_as(caller, client, args); });
}

Status change_settings(Clients& clients, Args pairs) {
  const auto apply = [&](const Settings& before) { return clients.apply_settings(before); };
  TRY(settings::config_set(clients.settings, pairs, apply));
  clients.review();
  return {};
}

Status rewrite_settings(Clients& clients) {
  const std::string& path = clients.settings.config_file;
  if (path.empty()) return fail("ERR The server is running without a config file");
  const auto rewrite = [&]() -> Status {
    clients.acl.export_to(clients.settings);
    const std::string original = TRY(runtime::read_file(path));
    return runtime::replace_file(path, TRY(settings::rewrite(clients.settings, original)));
  };
  const Status done = rewrite();
  return done ? Status{} : fail("ERR Rewriting config file: {}", done.message());
}

}  // namespace picket::sentinel
