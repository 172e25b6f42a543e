// The commands that a sentinel shares with the other roles.

#include <algorithm>

#include <unistd.h>

#include "common/catalog/describe.hpp"
#include "common/runtime/clock.hpp"
#include "common/runtime/fault.hpp"
#include "common/runtime/files.hpp"
#include "common/runtime/tls/keys.hpp"
#include "common/settings/config.hpp"
#include "sentinel/server/groups.hpp"

namespace picket::sentinel {
namespace {

using Names = std::set<std::string, std::less<>>;

struct Invocation {
  Connection& client;
  const catalog::Command& command;
  const access::Caller& caller;
  Args args;
  resp::Writer& reply = client.reply;
  Clients& clients = client.clients;
};

Status ping(const Invocation& request) {
  const auto& [client, command, caller, args, reply, clients] = request;
  if (args.size() > 2) return catalog::wrong_arity(command);
  if (client.subscriptions() > 0 && !reply.resp3()) {
    reply.bulks({"pong", args.size() == 2 ? args[1] : ""});
  } else {
    args.size() == 2 ? reply.bulk(args[1]) : reply.simple("PONG");
  }
  return {};
}

Status echo(const Invocation& request) {
  request.reply.bulk(request.args[1]);
  return {};
}

Status hello(const Invocation& request) {
  return access::hello(request.caller, request.args, {.mode = "sentinel", .role = ""});
}

Status auth(const Invocation& request) { return access::auth(request.caller, request.args); }

Status quit(const Invocation& request) {
  request.reply.ok();
  request.client.close();
  return {};
}

Status reset(const Invocation& request) {
  request.client.channels.clear();
  request.client.patterns.clear();
  request.client.identity.reset(request.clients.acl);
  request.reply.set_protocol(resp::Protocol::Resp2);
  request.reply.simple("RESET");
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
  return catalog::describe_commands(request.args, request.reply);
}

Status acl(const Invocation& request) {
  TRY(access::acl_command(request.caller, request.args));
  if (!access::changes_users(request.command)) return {};
  for (const auto& [id, client] : request.clients.all()) {
    const access::User& user = *client->identity.user;
    const auto allows = [&](const Names& names, bool are_patterns) {
      return std::ranges::all_of(
          names, [&](const std::string& name) { return user.allows_channel(name, are_patterns); });
    };
    if (user.removed() || !allows(client->channels, false) || !allows(client->patterns, true))
      client->close();
  }
  return {};
}

Status identity(const Invocation& request) {
  return access::identity_command(request.client.identity, request.args, request.reply);
}

Status client_info(const Invocation& request) {
  request.reply.verbatim(request.client.describe() + "\n");
  return {};
}

/// The clients that the filters of CLIENT LIST or CLIENT KILL select.
Result<std::vector<Connection*>> select_clients(const Invocation& request, bool skip_self) {
  std::vector<Connection*> chosen;
  for (const auto& [id, client] : request.clients.all()) chosen.push_back(client.get());
  const Args args = request.args;
  if (args.size() % 2 != 0) return fail("ERR syntax error");
  for (size_t i = 2; i < args.size(); i += 2) {
    const std::string_view value = args[i + 1];
    const auto keep = [&](auto property) {
      std::erase_if(chosen, [&](const Connection* client) { return property(*client) != value; });
    };
    if (iequals(args[i], "id")) {
      keep([](const Connection& client) { return std::to_string(client.identity.id); });
    } else if (iequals(args[i], "addr")) {
      keep([](const Connection& client) { return client.remote().text(); });
    } else if (iequals(args[i], "user")) {
      keep([](const Connection& client) { return client.identity.user->name(); });
    } else if (iequals(args[i], "type")) {
      std::erase_if(chosen, [&](const Connection* client) {
        return !iequals(value, client->subscriptions() > 0 ? "pubsub" : "normal");
      });
    } else if (iequals(args[i], "skipme")) {
      skip_self = iequals(value, "yes");
    } else {
      return fail("ERR syntax error");
    }
  }
  if (skip_self) std::erase(chosen, &request.client);
  return chosen;
}

Status client_list(const Invocation& request) {
  std::string text;
  for (const Connection* client : TRY(select_clients(request, false)))
    text += client->describe() + "\n";
  request.reply.verbatim(text);
  return {};
}

Status client_kill(const Invocation& request) {
  const auto chosen = TRY(select_clients(request, true));
  for (Connection* client : chosen) client->close();
  request.reply.integer(std::ssize(chosen));
  return {};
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
  std::string text;
  const auto section = [&](std::string_view title, const std::string& lines) {
    const auto selects = [&](std::string_view word) {
      return iequals(word, title) || iequals(word, "all") || iequals(word, "default") ||
             iequals(word, "everything");
    };
    if (asked.empty() || std::ranges::any_of(asked, selects))
      text += fmt::format("{}# {}\r\n{}", text.empty() ? "" : "\r\n", title, lines);
  };
  section(
      "Server",
      fmt::format("redis_version:{}\r\npicket_version:{}\r\nredis_mode:sentinel\r\n"
                  "process_id:{}\r\nrun_id:{}\r\ntcp_port:{}\r\nuptime_in_seconds:{}\r\n"
                  "config_file:{}\r\nhttp_port:{}\r\n",
                  access::kRedisVersion, PICKET_VERSION, getpid(), consensus.id(),
                  clients.settings.main_port(), to_millis(runtime::now() - clients.started) / 1000,
                  printable(clients.settings.config_file), clients.settings.open_http_port()));
  section("Clients", fmt::format("connected_clients:{}\r\nmaxclients:{}\r\n", clients.all().size(),
                                 clients.settings.maxclients));
  section("Stats", fmt::format("total_connections_received:{}\r\ntotal_commands_processed:{}\r\n",
                               clients.connections_received, clients.commands_processed));
  section("Sentinel", describe_masters(request.client));
  request.reply.verbatim(text);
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

struct Handler {
  std::string_view name;  ///< A container's name covers all of its subcommands.
  Status (*run)(const Invocation&);
  bool while_subscribed = false;
};

constexpr Handler kHandlers[] = {
    {"acl", acl},
    {"auth", auth},
    {"client|getname", identity},
    {"client|id", identity},
    {"client|info", client_info},
    {"client|kill", client_kill},
    {"client|list", client_list},
    {"client|setinfo", identity},
    {"client|setname", identity},
    {"command", describe},
    {"config|get", config_get},
    {"config|rewrite", config_rewrite},
    {"config|set", config_set},
    {"echo", echo},
    {"hello", hello},
    {"info", info},
    {"picket|drill", drill},
    {"ping", ping, true},
    {"psubscribe", subscribe, true},
    {"punsubscribe", unsubscribe, true},
    {"quit", quit, true},
    {"reset", reset, true},
    {"role", role},
    {"shutdown", shutdown},
    {"subscribe", subscribe, true},
    {"unsubscribe", unsubscribe, true},
};

Error unknown_command(const catalog::Command& command, Args args) {
  if (command.root().name == "client" || command.root().name == "config")
    return fail("ERR unknown subcommand '{}'. Try {} HELP.", args[1], to_upper(args[0]));
  constexpr size_t kShownBytes = 128;
  std::string shown;
  for (const std::string_view word : args.subspan(1)) {
    if (shown.size() < kShownBytes)
      shown += fmt::format("'{}' ", word.substr(0, kShownBytes - shown.size()));
  }
  return fail("ERR unknown command '{}', with args beginning with: {}", args[0], shown);
}

Status check_not_subscribed(const Connection& client, std::string_view name) {
  if (client.subscriptions() == 0 || client.reply.resp3()) return {};
  return fail(
      "ERR Can't execute '{}': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are "
      "allowed in this context",
      name);
}

}  // namespace

Status execute(Connection& client, Args args) {
  const auto describe_client = [&] { return client.describe(); };
  const access::Caller caller{client.clients.acl, client.identity, client.reply,
                              runtime::unix_millis(), describe_client};
  if (iequals(args[0], "sentinel")) {
    if (args.size() < 2) return fail("ERR wrong number of arguments for 'sentinel' command");
    // SENTINEL is not in the catalog, which nodes publish, so it borrows the permission of another.
    TRY(access::authorize(caller, *catalog::find(changes_sentinel(args[1]) ? "config|set" : "role"),
                          args));
    TRY(check_not_subscribed(client, "sentinel"));
    return sentinel_command(client, args);
  }

  const catalog::Command& command = *TRY(catalog::resolve(args));
  if (command.name == "client|help" || command.name == "config|help") {
    TRY(access::authorize(caller, command, args));
    TRY(check_not_subscribed(client, command.name));
    catalog::write_help(command.root(), client.reply);
    return {};
  }
  const auto* handler = std::ranges::find_if(kHandlers, [&](const Handler& candidate) {
    return candidate.name == command.name || candidate.name == command.root().name;
  });
  if (handler == std::end(kHandlers)) return unknown_command(command, args);
  TRY(access::authorize(caller, command, args));
  TRY(access::check_cluster_secret(caller.acl, client.identity, command));
  if (!handler->while_subscribed) TRY(check_not_subscribed(client, command.name));
  return handler->run({client, command, caller, args});
}

Status change_settings(Clients& clients, Args pairs) {
  return settings::config_set(clients.settings, pairs, [&](const Settings& before) -> Status {
    clients.acl.reconfigure(before, clients.settings);
    clients.driver.reconfigure();
    return runtime::tls::configure(clients.settings);
  });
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
