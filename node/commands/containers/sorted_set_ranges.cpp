// Ranges of sorted sets, by rank, score or member. Each is first turned into a slice of ranks.
//
// A range of members presumes equal scores. Without them its ranks depend on the shape of the skip
// list, which differs between nodes, so a write to such a range replicates with the ranks.

#include <algorithm>

#include "common/catalog/command.hpp"
#include "node/commands/containers/commands.hpp"
#include "node/commands/containers/sorted_sets.hpp"
#include "node/engine/registry.hpp"

namespace picket::node {
namespace {

enum class RangeBy { Rank, Score, Member };

/// One end of a range.
struct RangeBound {
  int64_t rank = 0;
  Scored value;
  bool exclusive = false;
  /// For a range of members: -1 below all, and 1 above all.
  int infinity = 0;

  static Result<RangeBound> parse(RangeBy by, std::string_view text) {
    RangeBound bound{.exclusive = text.starts_with('(')};
    if (by == RangeBy::Rank) {
      bound.rank = TRY(parse_integer(text));
    } else if (by == RangeBy::Score) {
      const auto score = to_lenient_double(text.substr(bound.exclusive ? 1 : 0));
      if (!score) return fail("ERR min or max is not a float");
      bound.value.score = *score;
    } else if (text == "-" || text == "+") {
      bound.infinity = text == "-" ? -1 : 1;
    } else if (bound.exclusive || text.starts_with('[')) {
      bound.value.member = text.substr(1);
    } else {
      return fail("ERR min or max not valid string range item");
    }
    return bound;
  }

  /// The number of members below this bound, or with `or_equal` not above it.
  [[nodiscard]] size_t count_below(const SortedSet& set, RangeBy by, bool or_equal) const {
    if (infinity != 0) return infinity < 0 ? 0 : set.size();
    return set.count_before([&](const Scored& other) {
      const std::partial_ordering order =
          by == RangeBy::Score ? other.score <=> value.score : other.member <=> value.member;
      return or_equal ? std::is_lteq(order) : std::is_lt(order);
    });
  }
};

struct ScoredRange {
  RangeBy by;
  RangeBound min;
  RangeBound max;

  static Result<ScoredRange> parse(RangeBy by, std::string_view min, std::string_view max) {
    const RangeBound low = TRY(RangeBound::parse(by, min));
    const RangeBound high = TRY(RangeBound::parse(by, max));
    return ScoredRange{by, low, high};
  }

  [[nodiscard]] Slice in(const SortedSet* set) const {
    if (set == nullptr) return {};
    if (by == RangeBy::Rank) return Slice::between(min.rank, max.rank, set->size());
    const size_t first = min.count_below(*set, by, min.exclusive);
    const size_t end = max.count_below(*set, by, !max.exclusive);
    return first < end ? Slice{first, end - first} : Slice{};
  }
};

/// The arguments of ZRANGE and its relatives, from the two bounds on.
struct RangeQuery {
  ScoredRange range;
  bool reverse = false;
  bool with_scores = false;
  int64_t offset = 0;
  /// Negative for no limit.
  int64_t limit = -1;

  /// The older commands fix `by` and `reverse`, and refuse the options that choose them.
  static Result<RangeQuery> parse(Args words, std::optional<RangeBy> by, bool reverse,
                                  bool stores) {
    RangeQuery query{.reverse = reverse};
    const bool chooses = !by;
    for (Options options{words.subspan(2)}; options.more();) {
      if (!stores && options.take("withscores")) {
        query.with_scores = true;
      } else if (options.take("limit", 2)) {
        query.offset = TRY(parse_integer(options.next()));
        query.limit = TRY(parse_integer(options.next()));
      } else if (chooses && !query.reverse && options.take("rev")) {
        query.reverse = true;
      } else if (!by && options.take("bylex")) {
        by = RangeBy::Member;
      } else if (!by && options.take("byscore")) {
        by = RangeBy::Score;
      } else {
        return syntax_error();
      }
    }
    if (!by) by = RangeBy::Rank;
    if (query.limit != -1 && by == RangeBy::Rank) {
      return fail(
          "ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX");
    }
    if (query.with_scores && by == RangeBy::Member) {
      return fail("ERR syntax error, WITHSCORES not supported in combination with BYLEX");
    }
    const bool max_first = query.reverse && by != RangeBy::Rank;
    query.range = TRY(ScoredRange::parse(*by, words[max_first ? 1 : 0], words[max_first ? 0 : 1]));
    return query;
  }

  [[nodiscard]] Slice in(const SortedSet* set) const {
    const Slice whole = range.in(set);
    if (range.by == RangeBy::Rank) return reverse ? whole.mirrored(size_of(set)) : whole;
    // As unsigned numbers, a negative offset skips everything and a negative limit keeps it.
    const size_t skipped = std::min<size_t>(offset, whole.count);
    const Slice part{skipped, std::min<size_t>(limit, whole.count - skipped)};
    return {whole.first + (reverse ? part.mirrored(whole.count) : part).first, part.count};
  }
};

Status reply_range(Context& ctx, Args args, std::optional<RangeBy> by, bool reverse) {
  const RangeQuery query = TRY(RangeQuery::parse(args.subspan(2), by, reverse, false));
  const SortedSet* set = TRY(ctx.db.find<SortedSet>(args[1]));
  const Slice slice = query.in(set);
  const ScoredReply reply{ctx.reply, slice.count, query.with_scores};
  const Direction direction = query.reverse ? Direction::Backward : Direction::Forward;
  if (set != nullptr) set->walk(slice.first, slice.count, direction, reply);
  return {};
}

Status zrange(Context& ctx, Args args) { return reply_range(ctx, args, std::nullopt, false); }

template <RangeBy kBy, Direction kDirection>
Status zrange_by(Context& ctx, Args args) {
  return reply_range(ctx, args, kBy, kDirection == Direction::Backward);
}

Status zrangestore(Context& ctx, Args args) {
  const RangeQuery query = TRY(RangeQuery::parse(args.subspan(3), std::nullopt, false, true));
  const SortedSet* source = TRY(ctx.db.find<SortedSet>(args[2]));
  const Slice slice = query.in(source);
  auto result = std::make_unique<SortedSet>();
  if (slice.count > 0) {
    const ContainerLimits limits = container_limits(ctx.settings);
    result->reserve(slice.count, limits);
    source->walk(slice.first, slice.count, Direction::Backward,
                 [&](const Scored& scored) { result->set(scored.member, scored.score, limits); });
    ctx.replicate_as({"zrangestore", args[1], args[2], NumberText{slice.first},
                      NumberText{slice.first + slice.count - 1}});
  } else {
    replicate_replacement(ctx, "zadd", args[1], {});
  }
  return store_result(ctx, args[1], std::move(result), notify::kSortedSet, "zrangestore");
}

template <RangeBy kBy>
Status zcount(Context& ctx, Args args) {
  const ScoredRange range = TRY(ScoredRange::parse(kBy, args[2], args[3]));
  ctx.reply.integer(range.in(TRY(ctx.db.find<SortedSet>(args[1]))).count);
  return {};
}

template <RangeBy kBy>
Status zremrange(Context& ctx, Args args) {
  const ScoredRange range = TRY(ScoredRange::parse(kBy, args[2], args[3]));
  SortedSet* set = TRY(ctx.db.edit<SortedSet>(args[1]));
  const Slice slice = range.in(set);
  ctx.reply.integer(slice.count);
  if (slice.count == 0) return {};
  set->erase(slice.first, slice.count);
  if (kBy == RangeBy::Member) {
    ctx.replicate_as({"zremrangebyrank", args[1], NumberText{slice.first},
                      NumberText{slice.first + slice.count - 1}});
  }
  return ctx.changed(ctx.command.name, args[1]);
}

}  // namespace

void add_sorted_set_range_commands(Registry& registry) {
  using enum RangeBy;
  using enum Direction;
  registry.add({
      {"zcount", zcount<Score>},
      {"zlexcount", zcount<Member>},
      {"zrange", zrange},
      {"zrangebylex", zrange_by<Member, Forward>},
      {"zrangebyscore", zrange_by<Score, Forward>},
      {"zrangestore", zrangestore},
      {"zremrangebylex", zremrange<Member>},
      {"zremrangebyrank", zremrange<Rank>},
      {"zremrangebyscore", zremrange<Score>},
      {"zrevrange", zrange_by<Rank, Backward>},
      {"zrevrangebylex", zrange_by<Member, Backward>},
      {"zrevrangebyscore", zrange_by<Score, Backward>},
  });
}

}  // namespace picket::node
