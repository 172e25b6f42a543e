// The commands about a client's own connection, which the proxy answers as a lone Redis would.

#include "common/base/numbers.hpp"
#include "common/catalog/describe.hpp"
#include "proxy/relay/commands/plan.hpp"

namespace picket::proxy {
namespace {

Status ping(Call& call, Args args) {
  if (args.size() > 2) return catalog::wrong_arity(call.command);
  if (call.client.is_subscribed() && !call.reply.resp3()) {
    call.reply.bulks({"pong", args.size() == 2 ? args[1] : ""});
  } else {
    args.size() == 2 ? call.reply.bulk(args[1]) : call.reply.simple("PONG");
  }
  return {};
}

Status echo(Call& call, Args args) {
  call.reply.bulk(args[1]);
  return {};
}

Status hello(Call& call, Args args) {
  return call.client.as_caller(
      call.reply, [args](const access::Caller& caller) { return access::hello(caller, args, {}); });
}

Status auth(Call& call, Args args) {
  return call.client.as_caller(
      call.reply, [args](const access::Caller& caller) { return access::auth(caller, args); });
}

Status select(Call& call, Args args) {
  const auto index = to_integer(args[1]);
  if (!index) return fail("ERR value is not an integer or out of range");
  if (*index != static_cast<int32_t>(*index)) {
    return fail("ERR value is out of range, value must between {} and {}", INT32_MIN, INT32_MAX);
  }
  if (*index < 0 || *index >= kDatabaseCount) return fail("ERR DB index is out of range");
  call.client.database = static_cast<uint8_t>(*index);
  call.reply.ok();
  return {};
}

Status quit(Call& call, Args /*args*/) {
  call.reply.ok();
  call.client.quit();
  return {};
}

Status reset(Call& call, Args /*args*/) {
  call.client.reset();
  call.reply.simple("RESET");
  return {};
}

Status role(Call& call, Args /*args*/) {
  call.reply.array(3);
  call.reply.bulk("master");
  call.reply.integer(0);
  call.reply.array(0);
  return {};
}

Status choose_reads(Call& call, Args /*args*/) {
  call.client.accepts_stale_reads = call.command.name == "readonly";
  call.reply.ok();
  return {};
}

Status describe_commands(Call& call, Args args) {
  return catalog::describe_commands(args, call.reply);
}

Status client_identity(Call& call, Args args) {
  return access::identity_command(call.client.identity, args, call.reply);
}

Status client_info(Call& call, Args /*args*/) {
  call.reply.verbatim(call.client.describe() + "\n");
  return {};
}

Status client_reply(Call& call, Args args) {
  using enum Client::ReplyMode;
  Client::ReplyMode& mode = call.client.reply_mode;
  if (iequals(args[2], "on")) {
    mode = On;
  } else if (iequals(args[2], "off")) {
    mode = Off;
  } else if (!iequals(args[2], "skip")) {
    return fail("ERR syntax error");
  } else if (mode != Off) {
    mode = SkipNext;
  }
  call.reply.ok();
  return {};
}

/// The proxy evicts no clients, so either choice holds.
Status client_no_evict(Call& call, Args args) {
  if (!iequals(args[2], "on") && !iequals(args[2], "off")) return fail("ERR syntax error");
  call.reply.ok();
  return {};
}

/// Clients that probe for a cluster go by these words.
Status no_cluster(Call& /*call*/, Args /*args*/) {
  return fail("ERR This instance has cluster support disabled");
}

Status cluster_keyslot(Call& call, Args args) {
  call.reply.integer(slot_of(args[2]));
  return {};
}

}  // namespace

void add_connection_commands(Plans& plans) {
  for (const catalog::Command& command : catalog::all()) {
    const std::string_view root = command.root().name;
    if (access::is_identity_command(command)) plans[command].handler = client_identity;
    if (root == "command") plans[command].handler = describe_commands;
    if (root == "cluster") plans[command].handler = no_cluster;
  }
  plans.handle({
      {"asking", no_cluster},
      {"auth", auth},
      {"client|info", client_info},
      {"client|no-evict", client_no_evict},
      {"client|reply", client_reply},
      {"cluster|keyslot", cluster_keyslot},
      {"echo", echo},
      {"hello", hello},
      {"ping", ping},
      {"quit", quit},
      {"readonly", choose_reads},
      {"readwrite", choose_reads},
      {"reset", reset},
      {"role", role},
      {"select", select},
  });
}

}  // namespace picket::proxy
