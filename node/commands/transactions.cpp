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

Status exec(Context& ctx, Args) {
  Session& session = ctx.session;
  if (!session.transaction.open) return fail("ERR EXEC without MULTI");
  const Transaction transaction = std::exchange(session.transaction, {});
  const bool intact = ctx.watches().intact(session);
  ctx.watches().unwatch_all(session);
  if (transaction.spoiled)
    return fail("EXECABORT Transaction discarded because of previous errors.");
  if (!intact) {
    ctx.reply.null_array();
    return {};
  }
  ctx.reply.array(transaction.queue.size());
  for (const auto& [command, words] : transaction.queue) {
    const Call call{session, *command, words.args(), Origin::Transaction};
    if (const Status outcome = ctx.run(call); !outcome) {
      ctx.reply.error(outcome.message());
    }
  }
  return {};
}

Status unwatch(Context& ctx, Args) {
  ctx.watches().unwatch_all(ctx.session);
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
