#include "node/server/debug_command.hpp"

#include <thread>

#include "node/commands/arguments.hpp"
#include "node/commands/engine/engine.hpp"
#include "node/server/persistence/persistence.hpp"

namespace picket::node {
namespace {

Status run_debug(Context& ctx, Args args, Persistence& persistence) {
  const auto is = [&](std::string_view name, size_t words) {
    return args.size() == words && iequals(args[1], name);
  };
  if (is("reload", 2)) {
    if (const Status done = persistence.reload(); !done) return fail("ERR {}", done.message());
  } else if (is("sleep", 3)) {
    std::this_thread::sleep_for(TRY(parse_timeout(ctx, args[2], TimeUnit::Seconds)));
  } else if (is("set-active-expire", 3)) {
    ctx.engine.expires_actively = TRY(parse_integer(args[2])) != 0;
  } else if (is("help", 2)) {
    ctx.reply.bulks({"RELOAD: save a snapshot and load it again", "SLEEP <seconds>: serve nobody",
                     "SET-ACTIVE-EXPIRE <0|1>: stop or start the expiry cycle"});
    return {};
  } else {
    return fail("ERR unknown subcommand or wrong number of arguments for '{}'. Try DEBUG HELP.",
                args[1].substr(0, 128));
  }
  ctx.reply.ok();
  return {};
}

}  // namespace

void add_debug_command(Engine& engine, Persistence& persistence) {
  engine.registry().add("debug", [&persistence](Context& ctx, Args args) {
    return run_debug(ctx, args, persistence);
  });
}

}  // namespace picket::node
