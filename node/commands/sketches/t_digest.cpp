#include "node/store/types/t_digest.hpp"

#include <algorithm>
#include <cmath>

#include "node/commands/arguments.hpp"
#include "node/commands/families.hpp"
#include "node/commands/sketches/common.hpp"
#include "node/engine/registry.hpp"

namespace picket::node {
namespace {

constexpr std::string_view kNoTDigest = "ERR T-Digest: key does not exist";

Error t_digest_error(std::string_view problem) { return fail("ERR T-Digest: {}", problem); }

Result<const TDigest*> find_t_digest(Context& ctx, std::string_view key) {
  return required(ctx.db.find<TDigest>(key), kNoTDigest);
}

Result<uint64_t> parse_compression(std::string_view text) {
  const auto number = to_integer(text);
  if (!number) return t_digest_error("error parsing compression parameter");
  if (*number <= 0) return t_digest_error("compression parameter needs to be a positive integer");
  if (static_cast<uint64_t>(*number) > TDigest::kMaxCompression) {
    return fail("ERR T-Digest: compression parameter may be {} at most", TDigest::kMaxCompression);
  }
  return *number;
}

Result<std::vector<double>> parse_reals(Args words, std::string_view what) {
  std::vector<double> reals;
  for (const std::string_view word : words) {
    const auto real = to_double(word);
    if (!real) return fail("ERR T-Digest: error parsing {}", what);
    reals.push_back(*real);
  }
  return reals;
}

bool are_fractions(const std::vector<double>& reals) {
  return std::ranges::all_of(reals, [](double real) { return real >= 0 && real <= 1; });
}

Status tdigest_create(Context& ctx, Args args) {
  if (args.size() != 2 && args.size() != 4) return wrong_arity(ctx);
  if (TRY(ctx.db.find<TDigest>(args[1])) != nullptr) return t_digest_error("key already exists");
  TDigestState state;
  if (args.size() == 4) {
    if (!iequals(args[2], "compression")) return t_digest_error("wrong keyword");
    state.compression = TRY(parse_compression(args[3]));
  }
  return store_sketch(ctx, args[1], TDigest::restore(std::move(state)).take());
}

Status tdigest_reset(Context& ctx, Args args) {
  TRY(required(ctx.db.edit<TDigest>(args[1]), kNoTDigest))->reset();
  ctx.reply.ok();
  return ctx.changed("tdigest.reset", args[1]);
}

Status tdigest_add(Context& ctx, Args args) {
  TDigest* digest = TRY(required(ctx.db.edit<TDigest>(args[1]), kNoTDigest));
  const std::vector<double> values = TRY(parse_reals(args.subspan(2), "val parameter"));
  if (std::ranges::any_of(values, [](double value) { return std::isinf(value); })) {
    return t_digest_error("val parameter needs to be a finite number");
  }
  if (!digest->add(values)) return t_digest_error("overflow detected");
  ctx.reply.ok();
  return ctx.changed("tdigest.add", args[1]);
}

/// TDIGEST.MERGE destination count source... [COMPRESSION compression] [OVERRIDE]
Status tdigest_merge(Context& ctx, Args args) {
  const auto count = to_integer(args[2]);
  if (!count) return t_digest_error("error parsing numkeys");
  if (*count <= 0) return t_digest_error("numkeys needs to be a positive integer");
  if (*count > std::ssize(args) - 3) return wrong_arity(ctx);
  uint64_t compression = 0;
  bool overrides = false;
  for (Options options{args.subspan(3 + *count)}; options.more();) {
    if (options.take("compression", 1)) {
      compression = TRY(parse_compression(options.next()));
    } else if (options.take("override")) {
      overrides = true;
    } else {
      return t_digest_error("wrong keyword");
    }
  }
  TDigest* destination = TRY(ctx.db.edit<TDigest>(args[1]));
  std::vector<const TDigest*> sources;
  if (destination != nullptr && !overrides) {
    sources.push_back(destination);
    if (compression == 0) compression = destination->state().compression;
  }
  uint64_t finest = 0;
  for (const std::string_view key : args.subspan(3, *count)) {
    sources.push_back(TRY(find_t_digest(ctx, key)));
    finest = std::max(finest, sources.back()->state().compression);
  }
  TDigest merged = TDigest::restore({compression != 0 ? compression : finest}).take();
  for (const TDigest* source : sources) {
    if (!merged.add(*source)) return t_digest_error("overflow detected");
  }
  if (destination == nullptr) return store_sketch(ctx, args[1], std::move(merged));
  *destination = std::move(merged);
  ctx.reply.ok();
  return ctx.changed("tdigest.merge", args[1]);
}

template <double TDigestState::*kExtreme>
Status tdigest_extreme(Context& ctx, Args args) {
  const TDigest* digest = TRY(find_t_digest(ctx, args[1]));
  ctx.reply.real(digest->weight() > 0 ? digest->state().*kExtreme : NAN);
  return {};
}

/// Answers each input with a double, which is NaN if there are no observations.
Status estimate_each(
    Context& ctx, const TDigest& digest, const std::vector<double>& inputs,
    FunctionRef<double(const Distribution&, double total, double input)> estimate) {
  const Distribution distribution{digest};
  const auto total = static_cast<double>(digest.weight());
  ctx.reply.array(inputs.size());
  for (const double input : inputs) {
    ctx.reply.real(total > 0 ? estimate(distribution, total, input) : NAN);
  }
  return {};
}

Status tdigest_quantile(Context& ctx, Args args) {
  const TDigest* digest = TRY(find_t_digest(ctx, args[1]));
  const std::vector<double> quantiles = TRY(parse_reals(args.subspan(2), "quantile"));
  if (!are_fractions(quantiles)) return t_digest_error("quantile should be in [0,1]");
  return estimate_each(ctx, *digest, quantiles, [](const auto& line, double total, double share) {
    return line.value_at(share * total);
  });
}

Status tdigest_cdf(Context& ctx, Args args) {
  const TDigest* digest = TRY(find_t_digest(ctx, args[1]));
  const std::vector<double> values = TRY(parse_reals(args.subspan(2), "cdf"));
  return estimate_each(ctx, *digest, values, [](const auto& line, double total, double value) {
    return line.rank_of(value) / total;
  });
}

template <bool kReversed>
Status tdigest_byrank(Context& ctx, Args args) {
  const TDigest* digest = TRY(find_t_digest(ctx, args[1]));
  std::vector<double> ranks;
  for (const std::string_view word : args.subspan(2)) {
    const auto rank = to_integer(word);
    if (!rank) return t_digest_error("error parsing rank");
    if (*rank < 0) return t_digest_error("rank needs to be non negative");
    ranks.push_back(static_cast<double>(*rank));
  }
  return estimate_each(ctx, *digest, ranks, [](const auto& line, double total, double rank) {
    if (rank >= total) return kReversed ? -HUGE_VAL : HUGE_VAL;
    if (kReversed) rank = total - 1 - rank;
    return line.value_at(rank == 0 ? 0 : rank == total - 1 ? total : rank + 0.5);
  });
}

template <bool kReversed>
Status tdigest_rank(Context& ctx, Args args) {
  const TDigest* digest = TRY(find_t_digest(ctx, args[1]));
  const std::vector<double> values = TRY(parse_reals(args.subspan(2), "value"));
  const Distribution distribution{*digest};
  const auto total = static_cast<double>(digest->weight());
  ctx.reply.array(values.size());
  for (const double value : values) {
    if (total == 0) {
      ctx.reply.integer(-2);
    } else if (kReversed ? value > digest->state().max : value < digest->state().min) {
      ctx.reply.integer(-1);
    } else {
      const double rank = distribution.rank_of(value);
      // A half is rounded down.
      ctx.reply.integer(static_cast<int64_t>(std::ceil((kReversed ? total - rank : rank) - 0.5)));
    }
  }
  return {};
}

Status tdigest_trimmed_mean(Context& ctx, Args args) {
  const TDigest* digest = TRY(find_t_digest(ctx, args[1]));
  const std::vector<double> cuts = TRY(parse_reals(args.subspan(2), "cut_percentile"));
  if (!are_fractions(cuts)) {
    return t_digest_error("low_cut_percentile and high_cut_percentile should be in [0,1]");
  }
  if (cuts[0] >= cuts[1]) {
    return t_digest_error("low_cut_percentile should be lower than high_cut_percentile");
  }
  ctx.reply.real(digest->weight() > 0 ? digest->trimmed_mean(cuts[0], cuts[1]) : NAN);
  return {};
}

Status tdigest_info(Context& ctx, Args args) {
  const TDigest* digest = TRY(find_t_digest(ctx, args[1]));
  const TDigestState& state = digest->state();
  // There is no separate buffer, so all centroids count as merged once any have been.
  const bool merged = state.compressions > 0;
  write_facts(ctx.reply, {{"Compression", state.compression},
                          {"Capacity", digest->capacity()},
                          {"Merged nodes", merged ? state.centroids.size() : 0},
                          {"Unmerged nodes", merged ? 0 : state.centroids.size()},
                          {"Merged weight", merged ? digest->weight() : 0},
                          {"Unmerged weight", merged ? 0 : digest->weight()},
                          {"Observations", digest->weight()},
                          {"Total compressions", state.compressions},
                          {"Memory usage", digest->memory_usage()}});
  return {};
}

}  // namespace

void add_t_digest_commands(Registry& registry) {
  registry.add({
      {"tdigest.create", tdigest_create},
      {"tdigest.reset", tdigest_reset},
      {"tdigest.add", tdigest_add},
      {"tdigest.merge", tdigest_merge},
      {"tdigest.min", tdigest_extreme<&TDigestState::min>},
      {"tdigest.max", tdigest_extreme<&TDigestState::max>},
      {"tdigest.quantile", tdigest_quantile},
      {"tdigest.cdf", tdigest_cdf},
      {"tdigest.byrank", tdigest_byrank<false>},
      {"tdigest.byrevrank", tdigest_byrank<true>},
      {"tdigest.rank", tdigest_rank<false>},
      {"tdigest.revrank", tdigest_rank<true>},
      {"tdigest.trimmed_mean", tdigest_trimmed_mean},
      {"tdigest.info", tdigest_info},
  });
}

}  // namespace picket::node
