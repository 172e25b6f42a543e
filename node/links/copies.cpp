#include "common/base/numbers.hpp"
#include "node/commands/containers/common.hpp"
#include "node/links/links.hpp"
#include "node/persist/dump.hpp"

namespace picket::node {

// PICKET WITH count (key dump)... command...
// An empty dump stands for a key that does not exist.
Status run_on_copies(Engine& engine, Context& ctx, Args args) {
  const auto count = to_unsigned(args[2]);
  if (!count || *count > (args.size() - 4) / 2) return fail("ERR invalid number of keys");
  const Args copies = args.subspan(3, 2 * *count);
  const Args words = args.subspan(3 + copies.size());
  const catalog::Command& command = *TRY(catalog::resolve(words));
  const Registry::Handler& handler = engine.registry().handler(command.id);
  if (command.routing.route != catalog::Route::Gather || !handler) {
    return fail("ERR '{}' cannot run on copies", command.name);
  }

  // An engine of their own keeps the copies from watchers, snapshots and the stream.
  Engine scratch{engine.settings(), engine.host(), engine.chance()};
  scratch.registry().add(command.name, handler);
  scratch.keyspace().set_time(ctx.now());
  for (size_t i = 0; i < copies.size(); i += 2) {
    if (copies[i + 1].empty()) continue;
    scratch.keyspace()
        .db(ctx.session.db)
        .put(TRY(restore_value(copies[i + 1], copies[i], kNever, container_limits(ctx.settings))));
  }
  return scratch.runner().run({ctx.session, command, words}, ctx.reply);
}

}  // namespace picket::node
