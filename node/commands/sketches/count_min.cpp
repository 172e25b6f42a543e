#include "node/store/types/count_min.hpp"

#include <cmath>

#include "node/commands/arguments.hpp"
#include "node/commands/families.hpp"
#include "node/commands/sketches/common.hpp"
#include "node/engine/registry.hpp"

namespace picket::node {
namespace {

constexpr std::string_view kNoCountMin = "CMS: key does not exist";

Status create_count_min(Context& ctx, std::string_view key, uint64_t width, uint64_t depth) {
  if (ctx.db.find(key) != nullptr) return fail("CMS: key already exists");
  Result<CountMin> sketch = CountMin::create(width, depth);
  if (!sketch) return fail("CMS: width/depth is too large");
  return store_sketch(ctx, key, sketch.take());
}

Status cms_initbydim(Context& ctx, Args args) {
  const int64_t width = TRY(parse_integer(args[2], 1, INT64_MAX, "CMS: invalid width"));
  const int64_t depth = TRY(parse_integer(args[3], 1, INT64_MAX, "CMS: invalid depth"));
  return create_count_min(ctx, args[1], width, depth);
}

Status cms_initbyprob(Context& ctx, Args args) {
  const double error = to_double(args[2]).value_or(0);
  if (error <= 0 || error >= 1) return fail("CMS: invalid overestimation value");
  const double probability = to_double(args[3]).value_or(0);
  if (probability <= 0 || probability >= 1) return fail("CMS: invalid prob value");
  // A row errs by more than twice its average in half of the cases at most.
  const double width = std::min(std::ceil(2 / error), 0x1p62);
  return create_count_min(ctx, args[1], static_cast<uint64_t>(width), -std::ilogb(probability));
}

Status cms_incrby(Context& ctx, Args args) {
  if (args.size() % 2 != 0) return wrong_arity(ctx);
  CountMin* sketch = TRY(required(ctx.db.edit<CountMin>(args[1]), kNoCountMin));
  for (size_t at = 3; at < args.size(); at += 2) {
    const auto amount = to_integer(args[at]);
    if (!amount) return fail("CMS: Cannot parse number");
    if (*amount < 0) return fail("CMS: Number cannot be negative");
  }
  ctx.reply.array(args.size() / 2 - 1);
  for (size_t at = 2; at < args.size(); at += 2) {
    const uint32_t estimate = sketch->add(args[at], *to_integer(args[at + 1]));
    estimate == CountMin::kFull ? ctx.reply.error("CMS: INCRBY overflow")
                                : ctx.reply.integer(estimate);
  }
  return ctx.changed("cms.incrby", args[1]);
}

Status cms_query(Context& ctx, Args args) {
  const CountMin* sketch = TRY(required(ctx.db.find<CountMin>(args[1]), kNoCountMin));
  ctx.reply.array(args.size() - 2);
  for (const std::string_view item : args.subspan(2)) ctx.reply.integer(sketch->estimate(item));
  return {};
}

/// CMS.MERGE destination count source... [WEIGHTS weight...]
Status cms_merge(Context& ctx, Args args) {
  const size_t count = TRY(parse_integer(args[2], 1, INT64_MAX, "CMS: invalid numkeys"));
  if (count > args.size() - 3) return fail("CMS: wrong number of keys");
  Options weights{args.subspan(3 + count)};
  if (weights.more() && !(weights.take("weights") && weights.rest().size() == count)) {
    return fail("CMS: wrong number of keys/weights");
  }
  CountMin* sum = TRY(required(ctx.db.edit<CountMin>(args[1]), kNoCountMin));
  std::vector<CountMin::Share> shares;
  for (const std::string_view key : args.subspan(3, count)) {
    const auto weight = weights.more() ? to_integer(weights.next()) : 1;
    if (!weight) return fail("CMS: invalid weight value");
    const CountMin* source = TRY(required(ctx.db.find<CountMin>(key), kNoCountMin));
    if (source->state().width != sum->state().width ||
        source->state().depth != sum->state().depth) {
      return fail("CMS: width/depth is not equal");
    }
    shares.push_back({source, *weight});
  }
  if (!sum->assign_sum(shares)) return fail("CMS: MERGE overflow");
  ctx.reply.ok();
  return ctx.changed("cms.merge", args[1]);
}

Status cms_info(Context& ctx, Args args) {
  const CountMinState& state = TRY(required(ctx.db.find<CountMin>(args[1]), kNoCountMin))->state();
  write_facts(ctx.reply, {{"width", state.width}, {"depth", state.depth}, {"count", state.total}});
  return {};
}

}  // namespace

void add_count_min_commands(Registry& registry) {
  registry.add({
      {"cms.initbydim", cms_initbydim},
      {"cms.initbyprob", cms_initbyprob},
      {"cms.incrby", cms_incrby},
      {"cms.query", cms_query},
      {"cms.merge", cms_merge},
      {"cms.info", cms_info},
  });
}

}  // namespace picket::node
