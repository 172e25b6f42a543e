#include "node/commands/expiry.hpp"

#include "node/commands/arguments.hpp"
#include "node/commands/families.hpp"
#include "node/engine/registry.hpp"

namespace picket::node {
namespace {

struct ExpireConditions {
  bool nx = false;
  bool xx = false;
  bool gt = false;
  bool lt = false;

  static Result<ExpireConditions> parse(Args words) {
    ExpireConditions when;
    for (Options options{words}; options.more();) {
      if (options.take("nx")) {
        when.nx = true;
      } else if (options.take("xx")) {
        when.xx = true;
      } else if (options.take("gt")) {
        when.gt = true;
      } else if (options.take("lt")) {
        when.lt = true;
      } else {
        return fail("ERR Unsupported option {}", options.next());
      }
    }
    if (when.nx && (when.xx || when.gt || when.lt)) {
      return fail("ERR NX and XX, GT or LT options at the same time are not compatible");
    }
    if (when.gt && when.lt)
      return fail("ERR GT and LT options at the same time are not compatible");
    return when;
  }

  [[nodiscard]] bool allow(UnixMillis present, UnixMillis wanted) const {
    return !(nx && present != kNever) && !(xx && present == kNever) && !(gt && wanted <= present) &&
           !(lt && wanted >= present);
  }
};

template <TimeUnit unit, bool relative>
Status expire(Context& ctx, Args args) {
  const auto conditions = TRY(ExpireConditions::parse(args.subspan(3)));
  const int64_t amount = TRY(parse_integer(args[2]));
  const UnixMillis deadline = TRY(DeadlineForm{unit, relative}.deadline(ctx, amount));
  const Entry* entry = ctx.db.find(args[1]);
  const bool allowed = entry != nullptr && conditions.allow(entry->deadline(), deadline);
  ctx.reply.integer(allowed);
  return allowed ? expire_at(ctx, args[1], deadline) : Status{};
}

template <TimeUnit unit, bool relative>
Status time_to_live(Context& ctx, Args args) {
  const Entry* entry = ctx.db.peek(args[1]);
  if (entry == nullptr || !entry->has_deadline()) {
    ctx.reply.integer(entry == nullptr ? -2 : -1);
    return {};
  }
  const int64_t millis = std::max<int64_t>(0, entry->deadline() - (relative ? ctx.now() : 0));
  ctx.reply.integer(unit == TimeUnit::Seconds ? millis / 1000 + (millis % 1000 >= 500) : millis);
  return {};
}

Status persist(Context& ctx, Args args) {
  const Entry* entry = ctx.db.find(args[1]);
  const bool expiring = entry != nullptr && entry->has_deadline();
  ctx.reply.integer(expiring);
  return expiring ? expire_at(ctx, args[1], kNever) : Status{};
}

}  // namespace

Status expire_at(Context& ctx, std::string_view key, UnixMillis deadline) {
  if (ctx.is_past(deadline)) {
    ctx.db.erase(key);
    ctx.replicate_as({"DEL", key});
    return ctx.changed(notify::kGeneric, "del", key);
  }
  ctx.db.set_deadline(key, deadline);
  if (deadline == kNever) {
    ctx.replicate_as({"PERSIST", key});
    return ctx.changed(notify::kGeneric, "persist", key);
  }
  ctx.replicate_as({"PEXPIREAT", key, NumberText{deadline}});
  return ctx.changed(notify::kGeneric, "expire", key);
}

void replicate_set(Context& ctx, std::string_view key, std::string_view value,
                   UnixMillis deadline) {
  deadline == kNever ? ctx.replicate_as({"SET", key, value})
                     : ctx.replicate_as({"SET", key, value, "PXAT", NumberText{deadline}});
}

void add_expiry_commands(Registry& registry) {
  using enum TimeUnit;
  registry.add({
      {"expire", expire<Seconds, true>},
      {"expireat", expire<Seconds, false>},
      {"pexpire", expire<Milliseconds, true>},
      {"pexpireat", expire<Milliseconds, false>},
      {"ttl", time_to_live<Seconds, true>},
      {"expiretime", time_to_live<Seconds, false>},
      {"pttl", time_to_live<Milliseconds, true>},
      {"pexpiretime", time_to_live<Milliseconds, false>},
      {"persist", persist},
  });
}

}  // namespace picket::node
