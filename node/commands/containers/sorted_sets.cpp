// Commands on single members of sorted sets, and pops.

#include "node/commands/containers/sorted_sets.hpp"

#include <algorithm>
#include <cmath>

#include "node/commands/containers/commands.hpp"
#include "node/commands/containers/sampling.hpp"
#include "node/engine/registry.hpp"

namespace picket::node {
namespace {

std::optional<double> find_score(const SortedSet* set, std::string_view member) {
  return set != nullptr ? set->score(member) : std::nullopt;
}

void reply_score(Context& ctx, std::optional<double> score) {
  score ? ctx.reply.real(*score) : ctx.reply.null();
}

template <bool kIncrement>
Status zadd(Context& ctx, Args args) {
  AddOptions add{.increment = kIncrement};
  Options options{args.subspan(2)};
  while (take_flag(options, "nx", add.nx) || take_flag(options, "xx", add.xx) ||
         take_flag(options, "gt", add.gt) || take_flag(options, "lt", add.lt) ||
         take_flag(options, "ch", add.count_changed) || take_flag(options, "incr", add.increment)) {
  }
  const Args pairs = options.rest();
  if (pairs.empty() || pairs.size() % 2 != 0) return syntax_error();
  if (add.nx && add.xx) return fail("ERR XX and NX options at the same time are not compatible");
  if (add.nx + add.gt + add.lt > 1) {
    return fail("ERR GT, LT, and/or NX options at the same time are not compatible");
  }
  if (pairs.size() == 2) {
    const Scored only{pairs[1], TRY(parse_double(pairs[0]))};
    return add_scored(ctx, args[1], {&only, 1}, add);
  }
  if (add.increment) return fail("ERR INCR option supports a single increment-element pair");
  std::vector<Scored> members;
  members.reserve(pairs.size() / 2);
  for (size_t i = 0; i < pairs.size(); i += 2) {
    const double score = TRY(parse_double(pairs[i]));
    members.push_back({pairs[i + 1], score});
  }
  return add_scored(ctx, args[1], members, add);
}

Status zrem(Context& ctx, Args args) {
  return erase_named<SortedSet>(ctx, args[1], args.subspan(2), "zrem");
}

Status zscore(Context& ctx, Args args) {
  reply_score(ctx, find_score(TRY(ctx.db.find<SortedSet>(args[1])), args[2]));
  return {};
}

Status zmscore(Context& ctx, Args args) {
  const SortedSet* set = TRY(ctx.db.find<SortedSet>(args[1]));
  ctx.reply.array(args.size() - 2);
  for (const std::string_view member : args.subspan(2)) reply_score(ctx, find_score(set, member));
  return {};
}

template <Direction kDirection>
Status zrank(Context& ctx, Args args) {
  if (args.size() > 4) return wrong_arity(ctx);
  const bool with_score = args.size() == 4;
  if (with_score && !iequals(args[3], "withscore")) return syntax_error();
  const SortedSet* set = TRY(ctx.db.find<SortedSet>(args[1]));
  const std::optional<double> score = find_score(set, args[2]);
  if (!score) {
    with_score ? ctx.reply.null_array() : ctx.reply.null();
    return {};
  }
  const Scored wanted{args[2], *score};
  const size_t rank = set->count_before([&](const Scored& other) { return other < wanted; });
  if (with_score) ctx.reply.array(2);
  ctx.reply.integer(kDirection == Direction::Forward ? rank : set->size() - 1 - rank);
  if (with_score) ctx.reply.real(*score);
  return {};
}

Status zrandmember(Context& ctx, Args args) {
  const SampleRequest request = TRY(SampleRequest::parse(args.subspan(2), "withscores"));
  const SortedSet* members = TRY(ctx.db.find<SortedSet>(args[1]));
  return reply_sample(ctx, members, request,
                      [](resp::Writer& out, const Scored& scored) { out.real(scored.score); });
}

Status zscan(Context& ctx, Args args) {
  return scan_container<SortedSet>(ctx, args, [](Scan& scan, const Scored& scored) {
    scan.offer(scored.member, NumberText{scored.score});
  });
}

/// Moves `count` members, at least one and at most all, from the set to the reply.
Status pop_scored(Context& ctx, std::string_view key, SortedSet& set, bool lowest, size_t count,
                  bool as_pairs) {
  const size_t first = lowest ? 0 : set.size() - count;
  set.walk(first, count, lowest ? Direction::Forward : Direction::Backward,
           [&](const Scored& scored) {
             if (as_pairs) ctx.reply.array(2);
             ctx.reply.bulk(scored.member);
             ctx.reply.real(scored.score);
           });
  set.erase(first, count);
  const std::string_view name = lowest ? "zpopmin" : "zpopmax";
  ctx.replicate_as({name, key, NumberText{count}});
  return ctx.changed(name, key);
}

template <bool kLowest>
Status zpop(Context& ctx, Args args) {
  if (args.size() > 3) return syntax_error();
  const bool counted = args.size() == 3;
  const size_t wanted = counted ? TRY(parse_count(args[2])) : 1;
  SortedSet* set = TRY(ctx.db.edit<SortedSet>(args[1]));
  const size_t count = std::min(wanted, size_of(set));
  const bool as_pairs = counted && ctx.reply.resp3();
  ctx.reply.array(as_pairs ? count : 2 * count);
  return count > 0 ? pop_scored(ctx, args[1], *set, kLowest, count, as_pairs) : Status{};
}

template <bool kLowest>
Status bzpop(Context& ctx, Args args) {
  const Millis timeout = TRY(parse_timeout(ctx, args.back(), TimeUnit::Seconds));
  const Args keys = args.subspan(1, args.size() - 2);
  for (const std::string_view key : keys) {
    SortedSet* set = TRY(ctx.db.edit<SortedSet>(key));
    if (set == nullptr) continue;
    ctx.reply.array(3);
    ctx.reply.bulk(key);
    return pop_scored(ctx, key, *set, kLowest, 1, false);
  }
  return ctx.block({.keys = keys, .type = Type::SortedSet, .timeout = timeout});
}

template <bool kBlocks>
Status zmpop(Context& ctx, Args args) {
  const MultiPop pop = TRY(MultiPop::parse(args.subspan(kBlocks ? 2 : 1), "min", "max"));
  const Millis timeout = kBlocks ? TRY(parse_timeout(ctx, args[1], TimeUnit::Seconds)) : 0ms;
  for (const std::string_view key : pop.keys) {
    SortedSet* set = TRY(ctx.db.edit<SortedSet>(key));
    if (set == nullptr) continue;
    const size_t count = std::min(pop.count, set->size());
    ctx.reply.array(2);
    ctx.reply.bulk(key);
    ctx.reply.array(count);
    return pop_scored(ctx, key, *set, pop.from_front, count, true);
  }
  if (kBlocks) return ctx.block({.keys = pop.keys, .type = Type::SortedSet, .timeout = timeout});
  ctx.reply.null_array();
  return {};
}

}  // namespace

Status add_scored(Context& ctx, std::string_view key, std::span<const Scored> members,
                  const AddOptions& options) {
  SortedSet* set = TRY(ctx.db.find_or_create<SortedSet>(key));
  const ContainerLimits limits = container_limits(ctx.settings);
  set->reserve(members.size(), limits);
  size_t added = 0;
  size_t updated = 0;
  std::optional<double> accepted;
  for (auto [member, score] : members) {
    const std::optional<double> old = set->score(member);
    if (old ? options.nx : options.xx) continue;
    if (old && options.increment) score += *old;
    // Only an increment gets here, and it comes alone, so nothing has changed yet.
    if (std::isnan(score)) return fail("ERR resulting score is not a number (NaN)");
    if (old && ((options.gt && score <= *old) || (options.lt && score >= *old))) continue;
    accepted = score;
    if (old != score) ++(set->set(member, score, limits) ? added : updated);
  }
  if (options.increment) {
    reply_score(ctx, accepted);
  } else {
    ctx.reply.integer(added + (options.count_changed ? updated : 0));
  }
  if (added + updated > 0) ctx.changed(options.increment ? "zincr" : "zadd", key);
  return {};
}

void add_sorted_set_commands(Registry& registry) {
  registry.add({
      {"bzmpop", zmpop<true>},
      {"bzpopmax", bzpop<false>},
      {"bzpopmin", bzpop<true>},
      {"zadd", zadd<false>},
      {"zcard", container_size<SortedSet>},
      {"zincrby", zadd<true>},
      {"zmpop", zmpop<false>},
      {"zmscore", zmscore},
      {"zpopmax", zpop<false>},
      {"zpopmin", zpop<true>},
      {"zrandmember", zrandmember},
      {"zrank", zrank<Direction::Forward>},
      {"zrem", zrem},
      {"zrevrank", zrank<Direction::Backward>},
      {"zscan", zscan},
      {"zscore", zscore},
  });
}

}  // namespace picket::node
