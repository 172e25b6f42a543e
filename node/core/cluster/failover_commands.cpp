// The commands that a node passes on to the sentinels.
#include "node/commands/arguments.hpp"
#include "node/core/cluster/cluster.hpp"

namespace picket::node {
namespace {

constexpr Duration kSentinelPatience = 5s;

Error outcome_unknown(std::string_view cause) {
  return fail("ERR outcome unknown: {}. The request may still take effect", cause);
}

/// Answers the running command with the sentinels' answer to `request`.
Status relay_to_sentinels(Context& ctx, Blocking& blocking, io::Sentinels* sentinels,
                          topology::Request request) {
  if (sentinels == nullptr) return fail("ERR this node has no sentinels");
  if (!ctx.may_block()) return fail("ERR Command not allowed inside a transaction");
  const WaitId id = blocking.suspend(ctx, 0ms, [](resp::Writer&) -> Status {
    return outcome_unknown("the sentinels have not answered yet");
  });
  const auto answer = [&blocking, id](const topology::Reply& reply) {
    blocking.resume(id, [outcome = reply.outcome, text = reply.text](resp::Writer& out) -> Status {
      if (outcome == topology::Outcome::Unanswered) return outcome_unknown(text);
      if (outcome == topology::Outcome::Refused) return fail("ERR {}", text);
      out.ok();
      return {};
    });
  };
  sentinels->ask(std::move(request), answer, kSentinelPatience);
  return {};
}

/// FORCE and TAKEOVER change nothing: a primary that is down is replaced without being asked.
Result<topology::Request> replica_failover(const Context& ctx, const ClusterView& view, Args args) {
  if (args.size() > 3 ||
      (args.size() == 3 && !iequals(args[2], "force") && !iequals(args[2], "takeover"))) {
    return syntax_error();
  }
  if (!ctx.is_replica()) return fail("ERR You should send CLUSTER FAILOVER to a replica");
  if (view.shard == nullptr) return fail("CLUSTERDOWN The cluster is down");
  return topology::Failover{view.shard->name, view.shard->epoch, view.self.id};
}

Result<topology::Request> primary_failover(const Context& ctx, const ClusterView& view, Args args) {
  if (ctx.is_replica()) return fail("ERR FAILOVER is not valid when server is a replica.");
  topology::Failover request{view.shard->name, view.shard->epoch};
  if (args.size() == 1) return request;
  if (args.size() != 4 || !iequals(args[1], "to")) return syntax_error();
  const auto port = static_cast<uint16_t>(TRY(parse_integer(args[3], 1, UINT16_MAX)));
  request.target = Address{std::string{args[2]}, port}.text();
  return request;
}

}  // namespace

void add_failover_commands(Engine& engine, const ClusterView& view, io::Sentinels* sentinels) {
  Registry& registry = engine.registry();
  Blocking& blocking = engine.blocking();
  registry.add(
      "cluster|failover", [&view, &blocking, sentinels](Context& ctx, Args args) -> Status {
        if (sentinels == nullptr && !ctx.settings.cluster_enabled)
          return cluster_support_disabled();
        return relay_to_sentinels(ctx, blocking, sentinels, TRY(replica_failover(ctx, view, args)));
      });
  registry.add("failover", [&view, &blocking, sentinels](Context& ctx, Args args) -> Status {
    return relay_to_sentinels(ctx, blocking, sentinels, TRY(primary_failover(ctx, view, args)));
  });
  registry.add("cluster|forget", [&blocking, sentinels](Context& ctx, Args args) -> Status {
    if (!ctx.settings.cluster_enabled) return cluster_support_disabled();
    return relay_to_sentinels(ctx, blocking, sentinels, topology::Forget{std::string{args[2]}});
  });
}

}  // namespace picket::node
