// PICKET VERIFY, through which `picket verify` starts a pass over the data and follows it.
#include "node/commands/arguments.hpp"
#include "node/core/replication/replication_commands.hpp"

namespace picket::node {
namespace {

/// Whether it is done, the keys seen, and for each replica: its id, whether it has
/// answered every probe, the number of differences, and the lines that name them.
void write_verification(const repl::Verification& verification, resp::Writer& reply) {
  reply.array(3);
  reply.integer(verification.done ? 1 : 0);
  reply.integer(static_cast<int64_t>(verification.keys_seen));
  reply.array(verification.replicas.size());
  for (const auto& [id, replica] : verification.replicas) {
    reply.array(4);
    reply.bulk(id);
    reply.integer(replica.complete ? 1 : 0);
    reply.integer(static_cast<int64_t>(replica.differences));
    reply.array(replica.lines.size());
    for (const std::string& line : replica.lines) reply.bulk(line);
  }
}

Status verify_command(Host& host, Replication& replication, Context& ctx, Args args) {
  if (args.size() > 3) return syntax_error();
  if (args.size() == 2) {
    if (ctx.is_replica()) return fail("ERR this node is not a primary");
    const Result<uint64_t> number = replication.core().verify();
    if (!number) return fail("ERR {}", number.message());
    host.request_turn();
    ctx.reply.integer(static_cast<int64_t>(*number));
    return {};
  }
  const repl::Verification& verification = replication.core().verification();
  if (to_unsigned(args[2]) != verification.number) {
    return fail("ERR another verification has taken the place of this one");
  }
  write_verification(verification, ctx.reply);
  return {};
}

}  // namespace

void add_verify_command(Engine& engine, Replication& replication) {
  engine.registry().add("picket|verify", [&engine, &replication](Context& ctx, Args args) {
    return verify_command(engine.host(), replication, ctx, args);
  });
}

}  // namespace picket::node
