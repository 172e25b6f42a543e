// Commands on a key of any type.
#include "node/commands/arguments.hpp"
#include "node/commands/families.hpp"
#include "node/commands/overwrite.hpp"
#include "node/engine/registry.hpp"

namespace picket::node {
namespace {

Error same_object() { return fail("ERR source and destination objects are the same"); }

Status del(Context& ctx, Args args) {
  int64_t erased = 0;
  for (const std::string_view key : args.subspan(1)) {
    if (!ctx.db.erase(key)) continue;
    ctx.changed("del", key);
    ++erased;
  }
  ctx.reply.integer(erased);
  return {};
}

template <const Entry* (Database::*look_up)(std::string_view)>
Status count_present(Context& ctx, Args args) {
  int64_t present = 0;
  for (const std::string_view key : args.subspan(1)) present += (ctx.db.*look_up)(key) != nullptr;
  ctx.reply.integer(present);
  return {};
}

/// Counts as a use also under CLIENT NO-TOUCH.
Status touch(Context& ctx, Args args) {
  Keyspace& keyspace = ctx.keyspace;
  const bool usual = std::exchange(keyspace.touches, !keyspace.usage.counts_changes_only());
  Status status = count_present<&Database::find>(ctx, args);
  keyspace.touches = usual;
  return status;
}

Status key_type(Context& ctx, Args args) {
  const Entry* entry = ctx.db.peek(args[1]);
  ctx.reply.simple(entry != nullptr ? type_name(entry->type()) : "none");
  return {};
}

template <bool only_if_absent>
Status rename_key(Context& ctx, Args args) {
  const std::string_view from = args[1];
  const std::string_view to = args[2];
  if (ctx.db.find(from) == nullptr) return no_such_key();
  const bool renames = from != to && !(only_if_absent && ctx.db.find(to) != nullptr);
  only_if_absent ? ctx.reply.integer(renames) : ctx.reply.ok();
  if (!renames) return {};
  const Overwrite overwrite{ctx, to};
  ctx.db.erase(to);
  const EntryPtr entry = ctx.db.take(from);
  ctx.db.put(entry->move_to(to, entry->deadline()));
  ctx.changed("rename_from", from);
  ctx.changed("rename_to", to);
  overwrite.announce(entry->type());
  return {};
}

Status move_key(Context& ctx, Args args) {
  if (ctx.databases_are_apart()) return fail("ERR MOVE is not allowed in cluster mode");
  Database& target = ctx.keyspace.db(TRY(parse_database(ctx, args[2])));
  if (&target == &ctx.db) return same_object();
  const bool moves = ctx.db.find(args[1]) != nullptr && target.find(args[1]) == nullptr;
  ctx.reply.integer(moves);
  if (!moves) return {};
  target.put(ctx.db.take(args[1]));
  ctx.changed("move_from", args[1]);
  return ctx.changed(target, notify::kGeneric, "move_to", args[1]);
}

Status copy_key(Context& ctx, Args args) {
  Database* target = &ctx.db;
  bool replace = false;
  for (Options options{args.subspan(3)}; options.more();) {
    if (options.take("replace")) {
      replace = true;
    } else if (const auto index = options.take_value("db")) {
      target = &ctx.keyspace.db(TRY(parse_database(ctx, *index)));
    } else {
      return syntax_error();
    }
  }
  if (ctx.databases_are_apart() && target != &ctx.db) {
    return fail("ERR Copying to another database is not allowed in cluster mode");
  }
  if (target == &ctx.db && args[1] == args[2]) return same_object();
  const Entry* source = ctx.db.find(args[1]);
  const bool copies = source != nullptr && (replace || target->find(args[2]) == nullptr);
  ctx.reply.integer(copies);
  if (!copies) return {};
  const Overwrite overwrite{ctx, *target, args[2]};
  const Type type = source->type();
  target->erase(args[2]);
  target->put(source->copy_to(args[2]));
  ctx.changed(*target, notify::kGeneric, "copy_to", args[2]);
  overwrite.announce(type);
  return {};
}

template <Status (*describe)(Context&, const Entry&)>
Status describe_object(Context& ctx, Args args) {
  if (const Entry* entry = ctx.db.peek(args[2])) return describe(ctx, *entry);
  ctx.reply.null();
  return {};
}

Status object_encoding(Context& ctx, const Entry& entry) {
  ctx.reply.bulk(entry.encoding());
  return {};
}

Status object_refcount(Context& ctx, const Entry&) {
  ctx.reply.integer(1);
  return {};
}

Error usage_not_tracked(std::string_view cause) {
  return fail(
      "ERR An LFU maxmemory policy is {} not tracked. Please note that when switching between "
      "policies at runtime LRU and LFU data will take some time to adjust.",
      cause);
}

Status object_idletime(Context& ctx, const Entry& entry) {
  if (ctx.keyspace.usage.counts_frequency()) return usage_not_tracked("selected, idle time");
  ctx.reply.integer(ctx.keyspace.usage.idle_time(entry.usage()) / 1s);
  return {};
}

Status object_freq(Context& ctx, const Entry& entry) {
  if (!ctx.keyspace.usage.counts_frequency()) {
    return usage_not_tracked("not selected, access frequency");
  }
  ctx.reply.integer(ctx.keyspace.usage.frequency(entry.usage()));
  return {};
}

}  // namespace

void add_key_commands(Registry& registry) {
  registry.add({
      {"copy", copy_key},
      {"del", del},
      {"exists", count_present<&Database::peek>},
      {"move", move_key},
      {"object|encoding", describe_object<object_encoding>},
      {"object|freq", describe_object<object_freq>},
      {"object|idletime", describe_object<object_idletime>},
      {"object|refcount", describe_object<object_refcount>},
      {"rename", rename_key<false>},
      {"renamenx", rename_key<true>},
      {"touch", touch},
      {"type", key_type},
      {"unlink", del},
  });
}

}  // namespace picket::node
