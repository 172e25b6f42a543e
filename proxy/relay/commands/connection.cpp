// The commands about a client's own connection, which the proxy answers as a lone Redis would.

#include "common/base/numbers.hpp"
#include "common/catalog/describe.hpp"
#include "proxy/relay/commands/plan.hpp"

namespace picket::proxy {
namespace {

Status answer_as_every_role(Call& call, Args args) {
  Client& client = call.client;
  return frontend::handler_for(call.command)(
      {client, client.identity, call.command, call.reply, client.is_subscribed()}, args);
}

Status select(Call& call, Args args) {
  const auto index = to_integer(args[1]);
  if (!index) return fail("ERR value is not an integer or out of range");
  if (*index != static_cast<int32_t>(*index)) {
    return fail("ERR value is out of range, value must between {} and {}", INT32_MIN, INT32_MAX);
  }
  if (*index < 0 || *index >= call.relay().routes().database_count())
    return fail("ERR DB index is out of range");
  call.client.database = static_cast<uint8_t>(*index);
  call.reply.ok();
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
  return catalog::describe_commands(args, call.relay().renames(), call.reply);
}

Status client_reply(Call& call, Args args) {
  TRY(call.client.replies.choose(args[2]));
  call.reply.ok();
  return {};
}

Status client_no_evict(Call& call, Args args) {
  call.client.no_evict = TRY(frontend::parse_switch(args[2]));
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
    if (frontend::handler_for(command) != nullptr) plans[command].handler = answer_as_every_role;
    if (root == "command") plans[command].handler = describe_commands;
    if (root.starts_with("cluster")) plans[command].handler = no_cluster;
  }
  plans.handle({
      {"asking", no_cluster},
      {"client|no-evict", client_no_evict},
      {"client|reply", client_reply},
      {"cluster|keyslot", cluster_keyslot},
      {"readonly", choose_reads},
      {"readwrite", choose_reads},
      {"role", role},
      {"select", select},
  });
}

}  // namespace picket::proxy
