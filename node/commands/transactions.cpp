#include "node/commands/families.hpp"
#include "node/engine/registry.hpp"
#include "node/engine/watches.hpp"

namespace picket::node {
namespace {

Status multi(Context& ctx, Args) {
  if (ctx.session.transaction.open) return fail("ERR MULTI calls can not be nested");
  ctx.session.transaction.open = true;
  ctx.reply.ok();
  return {};
}

void run_queued(Context& ctx, const Transaction& transaction) {
  ctx.reply.array(transaction.queue.size());
  for (const auto& [command, words] : transaction.queue) {
    if (ctx.is_abandoned()) return;
    const Status outcome = ctx.run({ctx.session, *command, words.args(), Origin::Transaction});
    if (!outcome) ctx.reply.error(outcome.message());
  }
}

Status exec(Context& ctx, Args) {
  Session& session = ctx.session;
  if (!session.transaction.open) return fail("ERR EXEC without MULTI");
  const bool runs = !session.transaction.spoiled && ctx.watches().intact(session);
  Transaction transaction = std::exchange(session.transaction, {});
  runs ? run_queued(ctx, transaction) : ctx.reply.null_array();
  if (ctx.is_abandoned()) {
    session.transaction = std::move(transaction);
    return fail("ERR the transaction is undone");
  }
  // A link serves many clients, all in one database.
  if (session.spans_shards()) session.db = ctx.db.index();
  ctx.watches().unwatch_all(session);
  if (transaction.spoiled)
    return fail("EXECABORT Transaction discarded because of previous errors.");
  return {};
}

Status unwatch(Context& ctx, Args) {
  // EXEC does so itself, unless it has to start again.
  if (ctx.call.origin != Origin::Transaction) ctx.watches().unwatch_all(ctx.session);
  ctx.reply.ok();
  return {};
}

Status discard(Context& ctx, Args args) {
  if (!ctx.session.transaction.open) return fail("ERR DISCARD without MULTI");
  ctx.session.transaction = {};
  return unwatch(ctx, args);
}

Status watch(Context& ctx, Args args) {
  if (ctx.session.transaction.open) return fail("ERR WATCH inside MULTI is not allowed");
  for (const std::string_view key : args.subspan(1)) ctx.watches().watch(ctx.session, key);
  ctx.reply.ok();
  return {};
}

}  // namespace

void add_transaction_commands(Registry& registry) {
  registry.add({
      {"discard", discard},
      {"exec", exec},
      {"multi", multi},
      {"unwatch", unwatch},
      {"watch", watch},
  });
}

}  // namespace picket::node
