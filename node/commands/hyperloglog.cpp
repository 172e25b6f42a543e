#include "node/store/types/hyperloglog.hpp"

#include "node/commands/arguments.hpp"
#include "node/commands/families.hpp"
#include "node/engine/registry.hpp"

namespace picket::node {
namespace {

/// Null if absent.
Result<const Entry*> find_counter(Context& ctx, std::string_view key) {
  const Entry* entry = TRY(ctx.db.find_string(key));
  if (entry != nullptr) TRY(hll::check(entry->string()));
  return entry;
}

struct CounterUnion {
  hll::Registers registers{};
  bool any_dense = false;

  Status add(Context& ctx, Args keys) {
    for (const std::string_view key : keys) {
      const Entry* entry = TRY(find_counter(ctx, key));
      if (entry == nullptr) continue;
      any_dense |= hll::is_dense(entry->string());
      hll::merge_into(registers, entry->string());
    }
    return {};
  }
};

/// The key must be absent, or have passed find_counter().
Result<LongString*> edit_counter(Context& ctx, std::string_view key) {
  return ctx.db.find_or_create<LongString>(key, hll::empty());
}

Status pfadd(Context& ctx, Args args) {
  bool changed = TRY(find_counter(ctx, args[1])) == nullptr;
  LongString& counter = *TRY(edit_counter(ctx, args[1]));
  for (const std::string_view element : args.subspan(2)) {
    changed |= hll::add(counter, element, ctx.settings.hll_sparse_max_bytes);
  }
  ctx.reply.integer(changed);
  if (!changed) return {};
  hll::cache_count(counter.bytes(), std::nullopt);
  return ctx.changed("pfadd", args[1]);
}

Status pfcount(Context& ctx, Args args) {
  if (args.size() > 2) {
    CounterUnion all;
    TRY(all.add(ctx, args.subspan(1)));
    ctx.reply.integer(hll::estimate(all.registers));
    return {};
  }
  const Entry* entry = TRY(find_counter(ctx, args[1]));
  if (const auto cached = entry != nullptr ? hll::cached_count(entry->string()) : 0) {
    ctx.reply.integer(*cached);
    return {};
  }
  hll::Registers registers{};
  hll::merge_into(registers, entry->string());
  const int64_t count = hll::estimate(registers);
  ctx.reply.integer(count);

  // The cache is part of the value, so a replica leaves it to the primary's PFCOUNT.
  if (ctx.keyspace.expiry == Expiry::Hide) return {};
  hll::cache_count(TRY(edit_counter(ctx, args[1]))->bytes(), count);
  return ctx.changed("", args[1]);
}

Status pfmerge(Context& ctx, Args args) {
  CounterUnion all;
  TRY(all.add(ctx, args.subspan(1)));
  LongString& counter = *TRY(edit_counter(ctx, args[1]));
  if (all.any_dense) hll::make_dense(counter);
  hll::raise_to(counter, all.registers, ctx.settings.hll_sparse_max_bytes);
  ctx.reply.ok();
  return ctx.changed("pfadd", args[1]);
}

}  // namespace

void add_hyperloglog_commands(Registry& registry) {
  registry.add({{"pfadd", pfadd}, {"pfcount", pfcount}, {"pfmerge", pfmerge}});
}

}  // namespace picket::node
