#include "node/commands/json/select.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_set>

#include <re2/re2.h>

#include "node/store/types/json/walk.hpp"

namespace picket::node::json {
namespace {

/// RFC 9485's dot matches neither kind of line end. In all else RE2 reads such a pattern alike.
std::string from_i_regexp(std::string_view pattern) {
  std::string translated;
  bool in_class = false;
  for (size_t at = 0; at < pattern.size(); ++at) {
    const char c = pattern[at];
    if (c == '\\') {
      translated += pattern.substr(at++, 2);
    } else if (c == '.' && !in_class) {
      translated += "[^\\n\\r]";
    } else {
      in_class = c == '[' || (in_class && c != ']');
      translated += c;
    }
  }
  return translated;
}

/// One evaluation of a path.
class Selection {
 public:
  explicit Selection(const Document& document)
      : root_(document.root()),
        most_work_(kSpareWork + kWorkForValue * document.weight().values + document.weight().text),
        most_matches_(kSpareMatches + document.weight().values) {}

  Matches follow(const Value& start, std::span<const Segment> segments) {
    Matches found{{&start}};
    for (const Segment& segment : segments) {
      if (found.empty()) break;
      Matches next;
      for (const Match& from : found) apply(segment, from, next);
      found = std::move(next);
    }
    return found;
  }

  [[nodiscard]] bool is_exhausted() const { return work_ > most_work_; }

 private:
  static constexpr uint64_t kSpareWork = 4 << 20;
  static constexpr uint64_t kWorkForValue = 32;
  static constexpr uint64_t kWorkForPattern = 1000;
  static constexpr size_t kSpareMatches = 1 << 20;
  static constexpr int64_t kPatternMemory = 1 << 20;

  struct Pattern {
    std::string source;
    std::optional<RE2> compiled;
  };

  /// Returns whether to go on.
  bool charge(uint64_t work = 1) { return (work_ += work) <= most_work_; }
  bool charge_for(std::string_view text) { return charge(1 + text.size() / 16); }

  void apply(const Segment& segment, const Match& from, Matches& found) {
    if (!charge() || from.value->size() == 0) return;
    for (const Selector& selector : segment.selectors) {
      choose(selector, *from.value, [&](const Value& child) {
        if (found.size() == most_matches_) charge(most_work_);
        if (charge()) found.push_back({&child, from.value, from.depth + 1});
      });
    }
    if (!segment.descends) return;
    for (const Value& child : from.value->children()) {
      apply(segment, {&child, from.value, from.depth + 1}, found);
    }
  }

  void choose(const Selector& selector, const Value& parent, FunctionRef<void(const Value&)> take) {
    if (!charge_for(selector.name)) return;
    const std::span<const Value> children = parent.children();
    const int64_t length = parent.is(Kind::Array) ? std::ssize(children) : 0;
    const auto from_front = [length](int64_t index) { return index < 0 ? length + index : index; };
    switch (selector.form) {
      case Selector::Form::Name:
        if (const Value* member = parent.find(selector.name)) take(*member);
        return;
      case Selector::Form::Index:
        if (const int64_t at = from_front(*selector.start); at >= 0 && at < length) {
          take(children[at]);
        }
        return;
      case Selector::Form::Slice: {
        // Backwards, both bounds are one lower.
        const int64_t step = selector.step;
        const int64_t lowest = step < 0 ? -1 : 0;
        const auto bound = [&](std::optional<int64_t> index, bool is_high) {
          return index ? std::clamp(from_front(*index), lowest, lowest + length)
                       : lowest + (is_high ? length : 0);
        };
        const int64_t end = bound(selector.end, step > 0);
        for (int64_t at = bound(selector.start, step < 0);
             (step > 0 && at < end) || (step < 0 && at > end); at += step) {
          take(children[at]);
        }
        return;
      }
      case Selector::Form::Wildcard:
      case Selector::Form::Filter:
        for (const Value& child : children) {
          if (!selector.filter || holds(*selector.filter, child)) take(child);
        }
    }
  }

  Matches run(const Query& query, const Value& current) {
    return follow(query.is_relative ? current : root_, query.segments);
  }

  bool holds(const Expression& test, const Value& current) {
    using enum Expression::Form;
    if (!charge()) return false;
    const auto is_true = [&](const Expression& operand) { return holds(operand, current); };
    if (test.form == Or) return std::ranges::any_of(test.operands, is_true);
    if (test.form == And) return std::ranges::all_of(test.operands, is_true);
    if (test.form == Not) return !is_true(test.operands[0]);
    if (test.form == Query) return !run(test.query, current).empty();

    Value made[2];
    const Value* left = value_of(test.operands[0], current, made[0]);
    const Value* right = value_of(test.operands[1], current, made[1]);
    switch (test.form) {
      case Equal:
        return same(left, right);
      case NotEqual:
        return !same(left, right);
      case Less:
        return less(left, right);
      case LessOrEqual:
        return less(left, right) || same(left, right);
      case Greater:
        return less(right, left);
      case GreaterOrEqual:
        return less(right, left) || same(left, right);
      default:
        return is_string(left) && is_string(right) && fits(left->string(), right->string(), test);
    }
  }

  /// Null is the RFC's Nothing. A number that it computes is kept in `made`.
  const Value* value_of(const Expression& expression, const Value& current, Value& made) {
    using enum Expression::Form;
    if (expression.form == Literal) return &expression.literal;
    if (expression.form == Length) {
      const Value* measured = value_of(expression.operands[0], current, made);
      if (!is_string(measured) && (measured == nullptr || !measured->is_container())) {
        return nullptr;
      }
      made = Value::of_integer(is_string(measured) ? characters_in(measured->string())
                                                   : measured->size());
      return &made;
    }
    const Matches found =
        run(expression.form == Query ? expression.query : expression.operands[0].query, current);
    if (expression.form == Count) return &(made = Value::of_integer(found.size()));
    return found.size() == 1 ? found.front().value : nullptr;
  }

  size_t characters_in(std::string_view text) {
    charge_for(text);
    return std::ranges::count_if(text, [](char c) { return (c & 0xc0) != 0x80; });
  }

  static bool is_string(const Value* value) { return value != nullptr && value->is(Kind::String); }

  bool same(const Value* left, const Value* right) {
    if (left == nullptr || right == nullptr) return left == right;
    return equal(*left, *right, Numbers::ByValue, work_);
  }

  bool less(const Value* left, const Value* right) {
    if (is_string(left) && is_string(right)) {
      return charge_for(left->string()) && left->string() < right->string();
    }
    return left != nullptr && right != nullptr && left->is_number() && right->is_number() &&
           left->number() < right->number();
  }

  /// A pattern that is invalid matches nothing.
  bool fits(std::string_view text, std::string_view source, const Expression& test) {
    if (!charge_for(text) || !charge_for(source)) return false;
    Pattern& pattern = patterns_[&test];
    if (!pattern.compiled || pattern.source != source) {
      if (!charge(kWorkForPattern + source.size())) return false;
      RE2::Options options{RE2::Quiet};
      options.set_max_mem(kPatternMemory);
      pattern.source = source;
      pattern.compiled.emplace(
          test.form == Expression::Form::Resembles ? pattern.source : from_i_regexp(source),
          options);
    }
    const auto anchor = test.form == Expression::Form::Match ? RE2::ANCHOR_BOTH : RE2::UNANCHORED;
    return pattern.compiled->Match({text.data(), text.size()}, 0, text.size(), anchor, nullptr, 0);
  }

  const Value& root_;
  const uint64_t most_work_;
  const size_t most_matches_;
  uint64_t work_ = 0;
  /// The latest that each expression has used.
  std::map<const Expression*, Pattern> patterns_;
};

}  // namespace

Result<Matches> select(const Document& document, std::span<const Segment> segments) {
  Selection selection{document};
  Matches found = selection.follow(document.root(), segments);
  if (selection.is_exhausted()) return fail("ERR the path takes too much work on this document");
  return found;
}

void keep_outermost(Matches& matches) {
  if (matches.size() < 2) return;
  std::unordered_set<const Value*> wanted;
  for (const Match& match : matches) wanted.insert(match.value);
  std::ranges::stable_sort(matches, {}, &Match::depth);
  const size_t deepest = matches.back().depth;
  Matches outermost;
  for (const Match& match : matches) {
    if (wanted.erase(match.value) == 0) continue;
    outermost.push_back(match);
    if (match.depth == deepest) continue;
    for (Walk walk{*match.value}; !walk.done(); walk.advance()) wanted.erase(&walk.value());
  }
  matches = std::move(outermost);
}

std::vector<size_t> deepest_first(const Matches& matches) {
  std::vector<size_t> order(matches.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](size_t at) { return matches[at].depth; });
  return order;
}

}  // namespace picket::node::json
