#include "common/frontend/commands.hpp"

#include <algorithm>

#include "common/frontend/identity.hpp"

namespace picket::frontend {
namespace {

Status ping(const Call& call, Args args) {
  if (args.size() > 2) return catalog::wrong_arity(call.command);
  if (is_confined(call.client, call.subscribed)) {
    call.reply.bulks({"pong", args.size() == 2 ? args[1] : ""});
  } else {
    args.size() == 2 ? call.reply.bulk(args[1]) : call.reply.raw("+PONG\r\n");
  }
  return {};
}

Status echo(const Call& call, Args args) {
  call.reply.bulk(args[1]);
  return {};
}

Status quit(const Call& call, Args) {
  call.reply.ok();
  call.connection.quit();
  return {};
}

Status reset(const Call& call, Args) {
  call.connection.reset();
  return call.connection.as_caller(call.reply, [](const access::Caller& caller) {
    caller.client.reset(caller.acl);
    caller.reply.set_protocol(caller.client.protocol);
    caller.reply.simple("RESET");
    return Status{};
  });
}

Status client_info(const Call& call, Args) {
  call.reply.verbatim(call.connection.describe() + '\n');
  return {};
}

constexpr std::pair<std::string_view, Handler> kSharedCommands[] = {
    {"auth", auth},
    {"client|capa", client_capa},
    {"client|getname", client_getname},
    {"client|id", client_id},
    {"client|info", client_info},
    {"client|setinfo", client_setinfo},
    {"client|setname", client_setname},
    {"echo", echo},
    {"hello", hello},
    {"ping", ping},
    {"quit", quit},
    {"reset", reset},
};

}  // namespace

Handler handler_for(const catalog::Command& command) {
  static const auto by_id = [] {
    std::array<Handler, catalog::kMaxCommands> handlers{};
    for (const auto& [name, handler] : kSharedCommands) handlers[catalog::find(name)->id] = handler;
    return handlers;
  }();
  return by_id[command.id];
}

Error refuse_while_confined(std::string_view command) {
  return fail(
      "ERR Can't execute '{}': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are "
      "allowed in this context",
      command);
}

Result<bool> parse_switch(std::string_view word) {
  if (!iequals(word, "on") && !iequals(word, "off")) return fail("ERR syntax error");
  return iequals(word, "on");
}

bool has_lost_access(const access::ClientIdentity& client, const Names& channels,
                     const Names& patterns, const Names& shard_channels) {
  const access::User& user = *client.user;
  const auto lost = [&user](const Names& names, bool are_patterns) {
    return std::ranges::any_of(
        names, [&](const std::string& name) { return !user.allows_channel(name, are_patterns); });
  };
  return user.removed() || lost(channels, false) || lost(patterns, true) ||
         lost(shard_channels, false);
}

}  // namespace picket::frontend
