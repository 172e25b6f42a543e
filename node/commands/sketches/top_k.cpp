#include "node/store/types/top_k.hpp"

#include "node/commands/arguments.hpp"
#include "node/commands/families.hpp"
#include "node/commands/sketches/common.hpp"
#include "node/engine/registry.hpp"

namespace picket::node {
namespace {

constexpr std::string_view kNoTopK = "TopK: key does not exist";

/// TOPK.RESERVE key k [width depth decay]
Status topk_reserve(Context& ctx, Args args) {
  if (args.size() != 3 && args.size() != 6) return wrong_arity(ctx);
  if (ctx.db.find(args[1]) != nullptr) return fail("TopK: key already exists");
  const int64_t k = TRY(parse_integer(args[2], 1, TopK::kMaxLeaders, "TopK: invalid k"));
  TopKState shape;
  if (args.size() == 6) {
    shape.width = TRY(parse_integer(args[3], 1, UINT32_MAX, "TopK: invalid width"));
    shape.depth = TRY(parse_integer(args[4], 1, kMaxSketchDepth, "TopK: invalid depth"));
    shape.decay = to_double(args[5]).value_or(0);
    if (shape.decay <= 0 || shape.decay > 1) {
      return fail("TopK: invalid decay value. must be '<= 1' & '> 0'");
    }
  }
  Result<TopK> list = TopK::create(k, std::move(shape));
  if (!list) return fail("TopK: width/depth is too large");
  return store_sketch(ctx, args[1], list.take());
}

/// Each item is followed by its increment if `kStride` is 2.
template <size_t kStride>
Status topk_add(Context& ctx, Args args) {
  if (args.size() % kStride != 0) return wrong_arity(ctx);
  TopK* list = TRY(required(ctx.db.edit<TopK>(args[1]), kNoTopK));
  std::vector<uint32_t> amounts((args.size() - 2) / kStride, 1);
  for (size_t at = 0; kStride == 2 && at < amounts.size(); ++at) {
    amounts[at] = TRY(parse_integer(args[3 + 2 * at], 0, TopK::kMaxIncrement,
                                    "TopK: increment must be an integer from 0 to 100,000"));
  }
  ctx.reply.array(amounts.size());
  for (size_t at = 0; at < amounts.size(); ++at) {
    const auto expelled = list->add(args[2 + kStride * at], amounts[at]);
    expelled ? ctx.reply.bulk(*expelled) : ctx.reply.null();
  }
  return ctx.changed(ctx.command.name, args[1]);
}

template <bool kCounts>
Status topk_query(Context& ctx, Args args) {
  const TopK* list = TRY(required(ctx.db.find<TopK>(args[1]), kNoTopK));
  ctx.reply.array(args.size() - 2);
  for (const std::string_view item : args.subspan(2)) {
    kCounts ? ctx.reply.integer(list->estimate(item)) : ctx.reply.boolean(list->is_leader(item));
  }
  return {};
}

Status topk_list(Context& ctx, Args args) {
  if (args.size() > 3) return wrong_arity(ctx);
  const bool with_count = args.size() == 3;
  if (with_count && !iequals(args[2], "withcount")) return fail("WITHCOUNT keyword expected");
  const auto ranking = TRY(required(ctx.db.find<TopK>(args[1]), kNoTopK))->ranking();
  ctx.reply.array(ranking.size() * (with_count ? 2 : 1));
  for (const TopK::Leader* leader : ranking) {
    ctx.reply.bulk(leader->item);
    if (with_count) ctx.reply.integer(leader->count);
  }
  return {};
}

Status topk_info(Context& ctx, Args args) {
  const TopKState& state = TRY(required(ctx.db.find<TopK>(args[1]), kNoTopK))->state();
  write_facts(ctx.reply,
              {{"k", state.leaders.size()}, {"width", state.width}, {"depth", state.depth}}, 1);
  ctx.reply.simple("decay");
  ctx.reply.real(state.decay);
  return {};
}

}  // namespace

void add_top_k_commands(Registry& registry) {
  registry.add({
      {"topk.reserve", topk_reserve},
      {"topk.add", topk_add<1>},
      {"topk.incrby", topk_add<2>},
      {"topk.query", topk_query<false>},
      {"topk.count", topk_query<true>},
      {"topk.list", topk_list},
      {"topk.info", topk_info},
  });
}

}  // namespace picket::node
