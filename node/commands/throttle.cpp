// CL.THROTTLE. As in redis-cell, a bucket is a string with a time in nanoseconds, which expires
// when the bucket has drained.
#include "node/store/types/throttle.hpp"

#include "node/commands/arguments.hpp"
#include "node/commands/families.hpp"
#include "node/engine/registry.hpp"

namespace picket::node {
namespace {

/// Rounded up, so that a client that waits this long has waited long enough.
int64_t whole_seconds(Duration span) {
  return std::chrono::ceil<std::chrono::seconds>(span).count();
}

Status cl_throttle(Context& ctx, Args args) {
  if (args.size() > 6) return wrong_arity(ctx);
  const std::string_view key = args[1];
  Quota quota;
  quota.max_burst = TRY(parse_integer(args[2]));
  quota.count = TRY(parse_integer(args[3]));
  quota.period_seconds = TRY(parse_integer(args[4]));
  const int64_t quantity = args.size() == 6 ? TRY(parse_integer(args[5])) : 1;
  const Entry* bucket = TRY(ctx.db.find_string(key));
  const Duration drained_at{bucket != nullptr ? TRY(parse_integer(bucket->string())) : 0};
  const Duration now = Millis{ctx.now()};
  const ThrottleVerdict verdict = TRY(throttle(quota, quantity, drained_at, now));

  ctx.reply.array(5);
  ctx.reply.integer(verdict.limited);
  ctx.reply.integer(quota.max_burst + 1);
  ctx.reply.integer(verdict.remaining);
  ctx.reply.integer(verdict.retry_after ? whole_seconds(*verdict.retry_after) : -1);
  ctx.reply.integer(whole_seconds(verdict.reset_after));
  if (verdict.limited || quantity == 0) return {};

  const NumberText state{(now + verdict.reset_after).count()};
  const UnixMillis deadline = ctx.now() + std::chrono::ceil<Millis>(verdict.reset_after).count();
  ctx.db.set(key, state, deadline);
  ctx.replicate_as({"SET", key, state, "PXAT", NumberText{deadline}});
  return ctx.changed("set", key);
}

}  // namespace

void add_throttle_command(Registry& registry) { registry.add({{"cl.throttle", cl_throttle}}); }

}  // namespace picket::node
