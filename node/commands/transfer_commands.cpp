#include "node/commands/transfer_commands.hpp"

#include "node/commands/arguments.hpp"
#include "node/commands/containers/common.hpp"
#include "node/commands/overwrite.hpp"
#include "node/persist/dump.hpp"
#include "node/store/types/stream.hpp"

namespace picket::node {
namespace {

Status dump(Context& ctx, Args args) {
  const Entry* entry = ctx.db.find(args[1]);
  entry != nullptr ? ctx.reply.bulk(dump_value(*entry, ctx.settings.rdbcompression))
                   : ctx.reply.null();
  return {};
}

struct RestoreOptions {
  bool replace = false;
  bool absolute = false;
  std::optional<int64_t> idle_seconds;
  std::optional<int64_t> frequency;
};

Result<RestoreOptions> parse_restore_options(Args words) {
  RestoreOptions parsed;
  for (Options options{words}; options.more();) {
    if (options.take("replace")) {
      parsed.replace = true;
    } else if (options.take("absttl")) {
      parsed.absolute = true;
    } else if (!parsed.frequency && options.take("idletime", 1)) {
      parsed.idle_seconds = TRY(parse_integer(options.next()));
      if (parsed.idle_seconds < 0) return fail("ERR Invalid IDLETIME value, must be >= 0");
    } else if (!parsed.idle_seconds && options.take("freq", 1)) {
      parsed.frequency = TRY(parse_integer(options.next()));
      if (parsed.frequency < 0 || parsed.frequency > UINT8_MAX) {
        return fail("ERR Invalid FREQ value, must be >= 0 and <= 255");
      }
    } else {
      return syntax_error();
    }
  }
  return parsed;
}

void restore_usage(const UsageClock& clock, const Entry& entry, const RestoreOptions& options) {
  if (options.frequency && clock.counts_frequency()) {
    entry.set_usage(clock.with_frequency(*options.frequency));
  } else if (options.idle_seconds && !clock.counts_frequency()) {
    const std::chrono::seconds idle{std::min<int64_t>(*options.idle_seconds, INT32_MAX)};
    entry.set_usage(clock.with_idle_time(idle));
  }
}

/// Whether the first release would refuse its payload, or drop a part of it.
bool is_of_redis8(const Entry& entry) {
  return entry.type() == Type::Array ||
         (entry.type() == Type::Stream && entry.as<Stream>().has_redis8_state());
}

Status restore(Context& ctx, Args args) {
  const std::string_view key = args[1];
  const RestoreOptions options = TRY(parse_restore_options(args.subspan(4)));
  if (!options.replace && ctx.db.peek(key) != nullptr) {
    return fail("BUSYKEY Target key name already exists.");
  }
  const int64_t ttl = TRY(parse_integer(args[2]));
  if (ttl < 0) return fail("ERR Invalid TTL value, must be >= 0");
  const DeadlineForm form{.unit = TimeUnit::Milliseconds, .relative = !options.absolute};
  Result<UnixMillis> due = ttl == 0 ? kNever : form.deadline(ctx, ttl);
  // As in Redis, a bad payload is reported before a bad deadline.
  EntryPtr entry =
      TRY(restore_value(args[3], key, due ? *due : kNever, container_limits(ctx.settings)));
  const UnixMillis deadline = TRY(std::move(due));
  if (is_of_redis8(*entry)) TRY(ctx.require_level(topology::FeatureLevel::Redis8));

  ctx.reply.ok();
  const Overwrite overwrite{ctx, key};
  const Type type = entry->type();
  const bool replaced = ctx.db.erase(key);
  if (ctx.is_past(deadline)) {
    if (!replaced) return {};
    ctx.replicate_as({"DEL", key});
    return ctx.changed(notify::kGeneric, "del", key);
  }
  restore_usage(ctx.keyspace.usage, *entry, options);
  ctx.db.put(std::move(entry));
  ctx.replicate_as(
      {"RESTORE", key, NumberText{ttl == 0 ? 0 : deadline}, args[3], "REPLACE", "ABSTTL"});
  ctx.changed(notify::kGeneric, "restore", key);
  overwrite.announce(type);
  return {};
}

}  // namespace

void add_transfer_commands(Registry& registry) {
  registry.add({{"dump", dump},
                {"restore", restore},
                {"restore-asking", restore},
                {"picket|piece", apply_piece}});
}

}  // namespace picket::node
