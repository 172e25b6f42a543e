// Unions, intersections and differences of sorted sets. Operands are combined from the smallest to
// the largest, so a sum is rounded alike on every node.

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "common/catalog/command.hpp"
#include "node/commands/containers/commands.hpp"
#include "node/commands/containers/sorted_sets.hpp"
#include "node/engine/registry.hpp"
#include "node/store/types/set.hpp"

namespace picket::node {
namespace {

enum class Combine { Union, Intersection, Difference };
enum class CombineInto { Reply, Key, Count };
enum class Aggregate { Sum, Min, Max, Count };

double zero_if_nan(double score) { return std::isnan(score) ? 0 : score; }

/// A sorted set, a set whose members all score 1, or nothing.
struct ScoredOperand {
  const SortedSet* sorted = nullptr;
  const Set* plain = nullptr;
  double weight = 1;
  /// Every member scores 1, as in a set.
  bool counts = false;

  static Result<ScoredOperand> find(Context& ctx, std::string_view key) {
    const Entry* entry = ctx.db.find(key);
    if (entry == nullptr) return ScoredOperand{};
    if (entry->type() == Type::SortedSet) return ScoredOperand{.sorted = &entry->as<SortedSet>()};
    if (entry->type() == Type::Set) return ScoredOperand{.plain = &entry->as<Set>()};
    return wrong_type();
  }

  [[nodiscard]] size_t size() const { return size_of(sorted) + size_of(plain); }

  [[nodiscard]] double weighted(double score) const { return counts ? weight : score * weight; }

  /// Weighted, so it may be NaN.
  [[nodiscard]] std::optional<double> score(std::string_view member) const {
    if (plain != nullptr && plain->contains(member)) return weight;
    const auto found = sorted != nullptr ? sorted->score(member) : std::nullopt;
    return found ? std::optional{weighted(*found)} : std::nullopt;
  }

  /// Visits members with their weighted scores, a few at a time until `done`.
  void visit_until(FunctionRef<bool()> done, SortedSet::Visit visit) const {
    if (size() == 0) return;
    const auto weigh = [&](const Scored& it) {
      visit({it.member, zero_if_nan(weighted(it.score))});
    };
    const auto weigh_plain = [&](std::string_view member) { weigh({member, 1}); };
    TableCursor cursor = 0;
    do {
      cursor = sorted != nullptr ? sorted->scan(cursor, weigh) : plain->scan(cursor, weigh_plain);
    } while (cursor != 0 && !done());
  }
  void for_each(SortedSet::Visit visit) const {
    visit_until([] { return false; }, visit);
  }
};

class Combination {
 public:
  /// `words` start with the number of keys.
  static Result<Combination> parse(Context& ctx, Args words, Combine how, CombineInto into) {
    const int64_t keys = TRY(parse_integer(words[0]));
    if (keys < 1) {
      return fail("ERR at least 1 input key is needed for '{}' command", ctx.command.name);
    }
    if (static_cast<size_t>(keys) >= words.size()) return syntax_error();
    Combination parsed;
    for (const std::string_view key : words.subspan(1, keys)) {
      parsed.operands_.push_back(TRY(ScoredOperand::find(ctx, key)));
    }
    TRY(parsed.parse_options(Options{words.subspan(1 + keys)}, how, into));
    for (ScoredOperand& operand : parsed.operands_) operand.counts = parsed.counts();
    if (how != Combine::Difference)
      std::ranges::stable_sort(parsed.operands_, {}, &ScoredOperand::size);
    return parsed;
  }

  /// The result's scores and members, in order.
  [[nodiscard]] std::vector<std::pair<double, std::string>> sorted(Combine how) const {
    std::vector<std::pair<double, std::string>> result;
    const auto keep = [&](const Scored& scored) {
      result.emplace_back(scored.score, scored.member);
    };
    if (how == Combine::Union) unite(keep);
    if (how == Combine::Intersection) intersect(keep);
    if (how == Combine::Difference) subtract(keep);
    std::ranges::sort(result);
    return result;
  }

  /// Returns the size of the intersection, up to the limit.
  size_t intersect(SortedSet::Visit visit) const {
    size_t found = 0;
    const auto offer = [&](Scored scored) {
      for (const ScoredOperand& other : std::span{operands_}.subspan(1)) {
        const std::optional<double> score = other.score(scored.member);
        if (!score) return;
        scored.score = aggregate(scored.score, *score);
      }
      ++found;
      visit(scored);
    };
    operands_[0].visit_until([&] { return found >= limit_; }, offer);
    return std::min(found, limit_);
  }

  [[nodiscard]] bool counts() const { return aggregate_ == Aggregate::Count; }

  bool with_scores = false;

 private:
  Status parse_options(Options options, Combine how, CombineInto into) {
    const bool weighs = how != Combine::Difference && into != CombineInto::Count;
    while (options.more()) {
      if (weighs && options.take("weights", operands_.size())) {
        for (ScoredOperand& operand : operands_) {
          const auto weight = to_double(options.next());
          if (!weight) return fail("ERR weight value is not a float");
          operand.weight = *weight;
        }
      } else if (weighs && options.take("aggregate", 1)) {
        aggregate_ = TRY(parse_aggregate(options.next()));
      } else if (into == CombineInto::Reply && options.take("withscores")) {
        with_scores = true;
      } else if (into == CombineInto::Count && options.take("limit", 1)) {
        limit_ = TRY(parse_integer(options.next(), 0, INT64_MAX, "ERR LIMIT can't be negative"));
        if (limit_ == 0) limit_ = SIZE_MAX;
      } else {
        return syntax_error();
      }
    }
    return {};
  }

  static Result<Aggregate> parse_aggregate(std::string_view word) {
    if (iequals(word, "sum")) return Aggregate::Sum;
    if (iequals(word, "min")) return Aggregate::Min;
    if (iequals(word, "max")) return Aggregate::Max;
    if (iequals(word, "count")) return Aggregate::Count;
    return syntax_error();
  }

  /// Never NaN, provided that `so_far` is not.
  [[nodiscard]] double aggregate(double so_far, double score) const {
    if (aggregate_ == Aggregate::Sum || counts()) return zero_if_nan(so_far + score);
    return aggregate_ == Aggregate::Min ? std::min(so_far, score) : std::max(so_far, score);
  }

  void unite(SortedSet::Visit visit) const {
    std::unordered_map<std::string, double, TextHash> scores{operands_.back().size()};
    for (const ScoredOperand& operand : operands_) {
      operand.for_each([&](const Scored& scored) {
        const auto [it, added] = scores.try_emplace(std::string{scored.member}, scored.score);
        if (!added) it->second = aggregate(it->second, scored.score);
      });
    }
    for (const auto& [member, score] : scores) visit({member, score});
  }

  void subtract(SortedSet::Visit visit) const {
    // Many small operands are cheaper to merge than to ask one by one about every member.
    Set merged;
    std::vector<ScoredOperand> others{{.plain = &merged}};
    for (const ScoredOperand& operand : std::span{operands_}.subspan(1)) {
      if (operand.size() > operands_[0].size() / 8) {
        others.push_back(operand);
      } else {
        operand.for_each([&](const Scored& scored) { merged.add(scored.member, {}); });
      }
    }
    operands_[0].for_each([&](const Scored& scored) {
      const auto has_it = [&](const ScoredOperand& other) {
        return other.score(scored.member).has_value();
      };
      if (std::ranges::none_of(others, has_it)) visit(scored);
    });
  }

  std::vector<ScoredOperand> operands_;
  Aggregate aggregate_ = Aggregate::Sum;
  size_t limit_ = SIZE_MAX;
};

template <Combine kHow>
Status reply_combination(Context& ctx, Args args) {
  const auto combination = TRY(Combination::parse(ctx, args.subspan(1), kHow, CombineInto::Reply));
  const auto members = combination.sorted(kHow);
  const ScoredReply reply{ctx.reply, members.size(), combination.with_scores};
  for (const auto& [score, member] : members) reply({member, score});
  return {};
}

template <Combine kHow>
Status store_combination(Context& ctx, Args args) {
  const auto combination = TRY(Combination::parse(ctx, args.subspan(2), kHow, CombineInto::Key));
  const auto members = combination.sorted(kHow);
  const ContainerLimits limits = container_limits(ctx.settings);
  auto result = std::make_unique<SortedSet>();
  result->reserve(members.size(), limits);
  for (auto it = members.rbegin(); it != members.rend(); ++it)
    result->set(it->second, it->first, limits);
  if (combination.counts() && !ctx.has_level(topology::FeatureLevel::Redis8)) {
    std::vector<std::string> pairs;
    for (const auto& [score, member] : members) {
      pairs.emplace_back(NumberText{score}.view());
      pairs.push_back(member);
    }
    replicate_replacement(ctx, "zadd", args[1], pairs);
  }
  return store_result(ctx, args[1], std::move(result), notify::kSortedSet, ctx.command.name);
}

Status zintercard(Context& ctx, Args args) {
  const auto combination =
      TRY(Combination::parse(ctx, args.subspan(1), Combine::Intersection, CombineInto::Count));
  ctx.reply.integer(combination.intersect([](const Scored&) {}));
  return {};
}

}  // namespace

void add_sorted_set_algebra_commands(Registry& registry) {
  using enum Combine;
  registry.add({
      {"zdiff", reply_combination<Difference>},
      {"zdiffstore", store_combination<Difference>},
      {"zinter", reply_combination<Intersection>},
      {"zintercard", zintercard},
      {"zinterstore", store_combination<Intersection>},
      {"zunion", reply_combination<Union>},
      {"zunionstore", store_combination<Union>},
  });
}

}  // namespace picket::node
