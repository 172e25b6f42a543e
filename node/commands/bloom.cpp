// Bloom filter commands, with RedisBloom's replies.
#include "node/store/types/bloom.hpp"

#include <algorithm>

#include "node/commands/arguments.hpp"
#include "node/commands/families.hpp"
#include "node/engine/registry.hpp"

namespace picket::node {
namespace {

constexpr int64_t kMaxFilterCapacity = 1 << 30;
/// A laxer filter would save next to nothing.
constexpr double kLaxestErrorRate = 0.25;

Error filter_not_found() { return fail("ERR not found"); }

Result<Bloom::Options> parse_reservation(Args args) {
  const auto error_rate = to_double(args[2]);
  if (!error_rate) return fail("ERR bad error rate");
  if (*error_rate <= 0 || *error_rate >= 1) {
    return fail("ERR error rate must be in the range (0.000000, 1.000000)");
  }
  const auto capacity = to_integer(args[3]);
  if (!capacity) return fail("ERR bad capacity");
  if (*capacity < 1 || *capacity > kMaxFilterCapacity) {
    return fail("ERR capacity must be in the range [1, {}]", kMaxFilterCapacity);
  }
  Bloom::Options filter{std::min(*error_rate, kLaxestErrorRate), static_cast<uint64_t>(*capacity)};

  bool fixed = false;
  std::optional<int64_t> expansion;
  for (Options options{args.subspan(4)}; options.more();) {
    if (options.take("nonscaling")) {
      fixed = true;
    } else if (options.take("expansion")) {
      if (!options.more()) return fail("ERR no expansion");
      expansion = to_integer(options.next());
      if (!expansion) return fail("ERR bad expansion");
    } else {
      return syntax_error();
    }
  }
  if (fixed && expansion.value_or(0) != 0) return fail("Nonscaling filters cannot expand");
  if (expansion && (*expansion < 0 || *expansion > Bloom::kMaxExpansion)) {
    return fail("ERR expansion must be in the range [0, {}]", Bloom::kMaxExpansion);
  }
  filter.expansion = fixed ? 0 : expansion.value_or(filter.expansion);
  return filter;
}

Status bf_reserve(Context& ctx, Args args) {
  const auto options = TRY(parse_reservation(args));
  if (TRY(ctx.db.find<Bloom>(args[1])) != nullptr) return fail("ERR item exists");
  ctx.db.put(args[1], std::move(*TRY(Bloom::create(options))));
  ctx.reply.ok();
  return ctx.changed("bf.reserve", args[1]);
}

/// Writes one reply for each item, which is an error for one that does not fit.
Status add_to_filter(Context& ctx, std::string_view key, Args items,
                     const std::optional<Bloom::Options>& if_absent) {
  Bloom* filter = TRY(ctx.db.edit<Bloom>(key));
  bool changed = filter == nullptr;
  if (filter == nullptr) {
    if (!if_absent) return filter_not_found();
    ctx.db.put(key, std::move(*TRY(Bloom::create(*if_absent))));
    filter = TRY(ctx.db.edit<Bloom>(key));
  }
  for (const std::string_view item : items) {
    const Result<bool> added = filter->add(item);
    added ? ctx.reply.boolean(*added) : ctx.reply.error(added.message());
    changed |= added && *added;
  }
  return changed ? ctx.changed("bf.add", key) : Status{};
}

template <bool many>
Status bf_add(Context& ctx, Args args) {
  if (many) ctx.reply.array(args.size() - 2);
  return add_to_filter(ctx, args[1], args.subspan(2), Bloom::Options{});
}

Status bf_insert(Context& ctx, Args args) {
  Bloom::Options filter;
  bool may_create = true;
  bool fixed = false;
  Options options{args.subspan(2)};
  while (options.more() && !options.take("items")) {
    if (options.take("capacity", 1)) {
      filter.capacity = TRY(parse_integer(options.next(), 1, kMaxFilterCapacity, "Bad capacity"));
    } else if (options.take("error", 1)) {
      const double error_rate = to_double(options.next()).value_or(0);
      if (error_rate <= 0 || error_rate >= 1) return fail("Bad error rate");
      filter.error_rate = std::min(error_rate, kLaxestErrorRate);
    } else if (options.take("expansion", 1)) {
      filter.expansion =
          TRY(parse_integer(options.next(), 0, Bloom::kMaxExpansion, "Bad expansion"));
    } else if (options.take("nocreate")) {
      may_create = false;
    } else if (options.take("nonscaling")) {
      fixed = true;
    } else {
      return fail("Unknown argument received");
    }
  }
  if (!options.more()) return wrong_arity(ctx);
  if (fixed) filter.expansion = 0;
  ctx.reply.array(options.rest().size());
  return add_to_filter(ctx, args[1], options.rest(),
                       may_create ? std::optional{filter} : std::nullopt);
}

template <bool many>
Status bf_exists(Context& ctx, Args args) {
  const Bloom* filter = TRY(ctx.db.find<Bloom>(args[1]));
  if (many) ctx.reply.array(args.size() - 2);
  for (const std::string_view item : args.subspan(2)) {
    ctx.reply.boolean(filter != nullptr && filter->contains(item));
  }
  return {};
}

Status bf_card(Context& ctx, Args args) {
  const Bloom* filter = TRY(ctx.db.find<Bloom>(args[1]));
  ctx.reply.integer(filter != nullptr ? filter->items() : 0);
  return {};
}

Status bf_info(Context& ctx, Args args) {
  struct Fact {
    std::string_view option;
    std::string_view label;
    std::optional<uint64_t> value;
  };
  if (args.size() > 3) return wrong_arity(ctx);
  const Bloom* filter = TRY(ctx.db.find<Bloom>(args[1]));
  if (filter == nullptr) return filter_not_found();
  const uint64_t expansion = filter->expansion();
  std::vector<Fact> facts{
      {"capacity", "Capacity", filter->capacity()},
      {"size", "Size", filter->memory_usage()},
      {"filters", "Number of filters", filter->layers().size()},
      {"items", "Number of items inserted", filter->items()},
      {"expansion", "Expansion rate", expansion != 0 ? std::optional{expansion} : std::nullopt},
  };
  const bool one = args.size() == 3;
  if (one) std::erase_if(facts, [&](const Fact& fact) { return !iequals(fact.option, args[2]); });
  if (facts.empty()) return fail("Invalid information value");

  const bool labelled = !one || ctx.reply.resp3();
  labelled ? ctx.reply.map(facts.size()) : ctx.reply.array(1);
  for (const Fact& fact : facts) {
    if (labelled) ctx.reply.simple(fact.label);
    fact.value ? ctx.reply.integer(*fact.value) : ctx.reply.null();
  }
  return {};
}

}  // namespace

void add_bloom_commands(Registry& registry) {
  registry.add({
      {"bf.reserve", bf_reserve},
      {"bf.add", bf_add<false>},
      {"bf.madd", bf_add<true>},
      {"bf.insert", bf_insert},
      {"bf.exists", bf_exists<false>},
      {"bf.mexists", bf_exists<true>},
      {"bf.card", bf_card},
      {"bf.info", bf_info},
  });
}

}  // namespace picket::node
