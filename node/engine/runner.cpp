#include "node/engine/runner.hpp"

#include "node/engine/reply_limit.hpp"

namespace picket::node {

Status Runner::run(const Call& call, resp::Writer& reply) {
  const Registry::Handler& handler = registry_.handler(call.command.id);
  if (!handler) [[unlikely]]
    return fail("ERR '{}' is not available on this node", call.command.name);
  Keyspace& keyspace = reach_.keyspace;
  EffectStream& stream = reach_.stream;
  const bool observed = observer != nullptr && call.origin != Origin::Stream;
  if (observed) observer->on_starting(call);
  const Instant started = units_.now();
  const size_t start = reply.mark();
  keyspace.set_known_keys(call.keys);
  keyspace.counts_hits = call.command.has(catalog::Flag::ReadOnly);
  // A write must not meet a hidden key, and a writable replica lets writes in.
  if (units_.is_replica() && call.origin != Origin::Stream) [[unlikely]]
    keyspace.expiry = call.command.has(catalog::Flag::Write) ? Expiry::Remove : Expiry::Hide;

  Context ctx{reach_, call, reply};
  stream.separate_commands();
  Status outcome = handler(ctx, call.args);
  blocked_ = ctx.blocked_;
  stream.separate_commands();
  keyspace.end_command();
  keyspace.set_known_keys({});
  if (is_too_long(reply) && outcome && call.origin != Origin::Stream) [[unlikely]]
    outcome = fail("ERR the command ran, but its reply would be longer than 1 GB");
  if (reply.take_omission() && outcome) [[unlikely]]
    outcome = fail(kReplyOverLimit);
  if (!outcome) reply.buffer().truncate(start);

  if (ctx.verbatim_ && !ctx.rewritten_ && stream.enabled() && call.origin != Origin::Stream) {
    call.bytes.empty() ? stream.append(ctx.db.index(), call.args)
                       : stream.append_encoded(ctx.db.index(), call.bytes);
  }
  if (observed) {
    // One reading serves as this command's end and the next one's start.
    const Instant now = units_.read_clock();
    if (!blocked_ && (outcome || !ctx.is_abandoned()))
      observer->on_finished(call, now - started, reply.mark() - start, outcome);
  }
  return outcome;
}

}  // namespace picket::node
