// Commands on a whole database.
#include "common/base/pattern.hpp"
#include "node/commands/arguments.hpp"
#include "node/commands/families.hpp"
#include "node/commands/scan.hpp"
#include "node/engine/registry.hpp"
#include "node/engine/session.hpp"

namespace picket::node {
namespace {

Status dbsize(Context& ctx, Args) {
  ctx.reply.integer(static_cast<int64_t>(ctx.db.size()));
  return {};
}

Status matching_keys(Context& ctx, Args args) {
  TRY(check_pattern(args[1]));
  const size_t mark = ctx.reply.mark();
  size_t found = 0;
  Cursor cursor = 0;
  do {
    cursor = ctx.db.scan(cursor, [&](const Entry& entry) {
      if (ctx.db.is_expired(entry) || !glob_match(args[1], entry.key())) return;
      ctx.reply.bulk(entry.key());
      ++found;
    });
  } while (cursor != 0);
  ctx.reply.array_at(mark, found);
  return {};
}

/// A proxy that has not heard of a move would take hidden slots for empty ones. So its SCAN stops
/// at the very last position before the first of them, which tells it to go on at the next slot,
/// and that call is redirected.
size_t end_of_scan(const Context& ctx, Cursor start) {
  if (!is_proxys_scan(ctx) || slot_in(start) >= kSlotCount) return kSlotCount;
  size_t slot = slot_in(start) + 1;
  while (slot < kSlotCount && !ctx.db.hides(static_cast<Slot>(slot))) ++slot;
  return slot;
}

Status scan_keys(Context& ctx, Args args) {
  const uint64_t start = TRY(parse_cursor(args[1]));
  Scan scan = TRY(Scan::parse(ctx, args.subspan(2)));
  const size_t end = end_of_scan(ctx, start);
  return scan.run(ctx, start, [&](uint64_t cursor) {
    const Cursor next = ctx.db.scan(cursor, [&](const Entry& entry) { scan.offer(ctx.db, entry); });
    if (end == kSlotCount || (next != 0 && slot_in(next) < end)) return next;
    scan.stop();
    return cursor_at(static_cast<Slot>(end)) - 1;
  });
}

Status randomkey(Context& ctx, Args) {
  // What has expired cannot be removed on a replica, or under a lock, so it must give up some time.
  constexpr int kMostMisses = 100;
  for (int misses = 0; misses < kMostMisses;) {
    const Entry* entry = ctx.db.pick(ctx.random());
    if (entry == nullptr) break;
    const uint64_t removed = ctx.keyspace.stats.expired_keys + ctx.keyspace.stats.expired_fields;
    if (ctx.db.expire(*entry, SIZE_MAX) || ctx.db.is_expired(*entry)) {
      misses += ctx.keyspace.stats.expired_keys + ctx.keyspace.stats.expired_fields == removed;
      continue;
    }
    ctx.reply.bulk(entry->key());
    return {};
  }
  ctx.reply.null();
  return {};
}

Status flush_databases(Context& ctx, Args args, int first, int last) {
  Options options{args.subspan(1)};
  const bool in_background =
      options.take("async") || (!options.take("sync") && ctx.settings.lazyfree_lazy_user_flush);
  if (options.more()) return syntax_error();
  ctx.replace_databases([&] {
    for (int db = first; db <= last; ++db) {
      ctx.keyspace.db(db).flush(in_background || ctx.call.origin == Origin::Stream);
    }
  });
  ctx.replicate();
  ctx.reply.ok();
  return {};
}

Status flushdb(Context& ctx, Args args) {
  return flush_databases(ctx, args, ctx.db.index(), ctx.db.index());
}

Status flushall(Context& ctx, Args args) {
  return flush_databases(ctx, args, 0, ctx.keyspace.databases_in_use() - 1);
}

Status swapdb(Context& ctx, Args args) {
  if (ctx.databases_are_apart()) {
    return fail("ERR SWAPDB is not allowed in cluster mode");
  }
  TRY(parse_integer(args[1], INT32_MIN, INT32_MAX, "ERR invalid first DB index"));
  TRY(parse_integer(args[2], INT32_MIN, INT32_MAX, "ERR invalid second DB index"));
  const int first = TRY(parse_database(ctx, args[1]));
  const int second = TRY(parse_database(ctx, args[2]));
  ctx.replace_databases([&] { ctx.keyspace.swap_databases(first, second); });
  ctx.replicate();
  ctx.reply.ok();
  return {};
}

Status select_database(Context& ctx, Args args) {
  ctx.session.db = TRY(parse_database(ctx, args[1]));
  ctx.reply.ok();
  return {};
}

}  // namespace

void add_database_commands(Registry& registry) {
  registry.add({
      {"dbsize", dbsize},
      {"flushall", flushall},
      {"flushdb", flushdb},
      {"keys", matching_keys},
      {"randomkey", randomkey},
      {"scan", scan_keys},
      {"select", select_database},
      {"swapdb", swapdb},
  });
}

}  // namespace picket::node
