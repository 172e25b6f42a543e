#include "node/core/debug_command.hpp"

#include "common/base/log.hpp"
#include "common/catalog/describe.hpp"
#include "node/audit/copy.hpp"
#include "node/commands/arguments.hpp"
#include "node/engine/engine.hpp"
#include "node/storage/persistence.hpp"
#include "node/store/digest.hpp"

namespace picket::node {
namespace {

bool may_debug(const Context& ctx) {
  const DebugCommand allowed = ctx.settings.enable_debug_command;
  return allowed == DebugCommand::Yes ||
         (allowed == DebugCommand::Local && ctx.session.transport->facts().loopback);
}

Status debug_object(Context& ctx, std::string_view key) {
  const Entry* entry = ctx.db.peek(key);
  if (entry == nullptr) return no_such_key();
  ctx.reply.simple(fmt::format("Value at:0x0 refcount:1 encoding:{} serializedlength:{} lru:{}",
                               entry->encoding(), entry->memory_usage(), entry->usage()));
  return {};
}

/// In the width that Redis has, and like Redis's it is all zeros for nothing.
void reply_digest(Context& ctx, uint64_t digest) {
  ctx.reply.simple(fmt::format("{:040x}", digest));
}

/// Looks at what is stored, so it neither hides nor deletes what has expired.
Status debug_digest_values(Context& ctx, Args keys) {
  ctx.reply.array(keys.size());
  for (const std::string_view key : keys) {
    Digest digest{""};
    if (const Entry* entry = ctx.db.all().find(Key::of(key))) {
      digest_outline(*entry, digest);
      digest_elements(*entry, {}, digest);
    }
    reply_digest(ctx, digest.sum());
  }
  return {};
}

/// DEBUG POPULATE count [prefix [size]]. Each key reaches the log and the replicas as a SET.
Status debug_populate(Context& ctx, Args args) {
  if (!ctx.may_remove_keys()) return fail("READONLY This node takes no writes now.");
  const int64_t count = TRY(parse_count(args[2]));
  const std::string_view prefix = args.size() > 3 ? args[3] : "key";
  const auto longest = static_cast<int64_t>(ctx.settings.proto_max_bulk_len);
  const int64_t size = TRY(parse_integer(args.size() > 4 ? args[4] : "0", 0, longest));
  for (int64_t i = 0; i < count; ++i) {
    const std::string key = fmt::format("{}:{}", prefix, i);
    if (ctx.db.peek(key) != nullptr) continue;
    std::string value = fmt::format("value:{}", i);
    if (size != 0) value.resize(size);
    ctx.db.set(key, value);
    ctx.changed(notify::kString, {}, key);
    ctx.replicate_as({"SET", key, value});
  }
  ctx.reply.ok();
  return {};
}

Status run_debug(Context& ctx, Args args, Engine& engine, Persistence& persistence,
                 io::Process& process) {
  if (!may_debug(ctx)) {
    return fail(
        "ERR DEBUG command not allowed. If the enable-debug-command option is set to \"local\", "
        "you "
        "can run it from a local connection, otherwise you need to set this option in the "
        "configuration file, and then restart the server.");
  }
  const auto is = [&](std::string_view name, size_t words) {
    return args.size() == words && iequals(args[1], name);
  };
  if (is("object", 3)) return debug_object(ctx, args[2]);
  if (is("populate", 3) || is("populate", 4) || is("populate", 5)) return debug_populate(ctx, args);
  if (iequals(args[1], "digest-value")) return debug_digest_values(ctx, args.subspan(2));
  if (is("digest", 2)) {
    reply_digest(ctx, audit::digest_keys(ctx.keyspace));
    return {};
  }
  if (is("log", 3)) {
    log::warning("DEBUG LOG: {}", args[2]);
  } else if (is("reload", 2)) {
    if (const Status done = persistence.reload(); !done) return fail("ERR {}", done.message());
  } else if (is("sleep", 3)) {
    process.sleep(TRY(parse_timeout(ctx, args[2], TimeUnit::Seconds)));
  } else if (is("set-active-expire", 3)) {
    engine.expires_actively = TRY(parse_integer(args[2])) != 0;
  } else if (is("help", 2)) {
    ctx.reply.bulks({"DIGEST: sum up every stored key", "DIGEST-VALUE <key>...: sum up each value",
                     "LOG <message>: write to the log", "OBJECT <key>: show its encoding and size",
                     "POPULATE <count> [<prefix> [<size>]]: add string keys",
                     "RELOAD: save a snapshot and load it again", "SLEEP <seconds>: serve nobody",
                     "SET-ACTIVE-EXPIRE <0|1>: stop or start the expiry cycle"});
    return {};
  } else {
    return catalog::wrong_usage(args);
  }
  ctx.reply.ok();
  return {};
}

}  // namespace

void add_debug_command(Engine& engine, Persistence& persistence, io::Process& process) {
  engine.registry().add("debug", [&engine, &persistence, &process](Context& ctx, Args args) {
    return run_debug(ctx, args, engine, persistence, process);
  });
}

}  // namespace picket::node
