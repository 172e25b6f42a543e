#include "node/commands/json/path.hpp"

#include <algorithm>

#include "common/base/numbers.hpp"
#include "common/base/text.hpp"
#include "common/base/utf8.hpp"
#include "node/store/types/json/text.hpp"

namespace picket::node::json {
namespace {

using Operation = Expression::Form;

constexpr std::string_view kBlanks = " \t\n\r";

constexpr bool may_be_in_bare_name(char c) {
  constexpr std::string_view kSigns = ".[]()<>=!&|,*?'\"";
  return static_cast<unsigned char>(c) > ' ' && kSigns.find(c) == kSigns.npos;
}

bool is_test(const Expression& expression) { return expression.form <= Operation::Query; }

bool is_value(const Expression& expression) {
  return expression.form == Operation::Query ? expression.query.is_singular()
                                             : expression.form > Operation::Query;
}

Expression with_operand(Operation form, Expression operand) {
  Expression expression{form};
  expression.operands.push_back(std::move(operand));
  return expression;
}

/// Recursive descent, with a function for each rule of the grammar.
class PathParser {
 public:
  explicit PathParser(std::string_view text) : text_(text), rest_(text) {}

  Result<Query> whole(bool is_dotted) {
    Query query;
    if (text_ == ".") return query;
    if (!is_dotted) {
      take("$");
    } else if (!rest_.starts_with('.') && !rest_.starts_with('[')) {
      query.segments.emplace_back().selectors.push_back(TRY(bare_selector()));
    }
    TRY(add_segments(query));
    if (!rest_.empty()) return expected("a dot or a bracket");
    return query;
  }

 private:
  Status add_segments(Query& query) {
    while (true) {
      const std::string_view before_blanks = rest_;
      skip_blanks();
      Segment segment{.descends = take("..")};
      const bool has_dot = segment.descends || take(".");
      if (take("[")) {
        do {
          segment.selectors.push_back(TRY(selector()));
        } while (take_sign(","));
        if (!take_sign("]")) return expected("]");
      } else if (has_dot) {
        segment.selectors.push_back(TRY(bare_selector()));
      } else {
        rest_ = before_blanks;
        return {};
      }
      query.segments.push_back(std::move(segment));
    }
  }

  Result<Selector> bare_selector() {
    if (take("*")) return Selector{};
    const std::string_view name = take_while(may_be_in_bare_name);
    if (name.empty()) return expected("a name");
    return Selector{Selector::Form::Name, std::string{name}};
  }

  Result<Selector> selector() {
    using enum Selector::Form;
    if (take_sign("*")) return Selector{};
    if (at_quote()) return Selector{Name, std::string{TRY(quoted()).string()}};
    if (take("?")) {
      auto filter = std::make_unique<Expression>(TRY(nested(&PathParser::disjunction)));
      return Selector{.form = Filter, .filter = std::move(filter)};
    }
    Selector chosen{.form = Index};
    chosen.start = TRY(index());
    if (take_sign(":")) {
      chosen.form = Slice;
      chosen.end = TRY(index());
      if (take_sign(":")) chosen.step = TRY(index()).value_or(1);
    } else if (!chosen.start) {
      return expected("a selector");
    }
    return chosen;
  }

  /// Nothing if no number comes next.
  Result<std::optional<int64_t>> index() {
    constexpr int64_t kLargest = (int64_t{1} << 53) - 1;
    skip_blanks();
    const std::string_view digits = take_any_of("-0123456789");
    if (digits.empty()) return std::nullopt;
    const auto number = to_integer(digits);
    if (!number || *number < -kLargest || *number > kLargest) return expected("an index");
    return number;
  }

  /// Its escapes are JSON's, but that only its own kind of quote has one.
  Result<Value> quoted() {
    const char quote = rest_.front();
    std::string as_json = "\"";
    size_t at = 1;
    for (; at < rest_.size() && rest_[at] != quote; ++at) {
      if (rest_[at] == '"') {
        as_json += '\\';
      } else if (rest_[at] == '\\' && at + 1 < rest_.size()) {
        const bool is_apostrophe = rest_[++at] == '\'' && quote == '\'';
        if (rest_[at] == '"' && quote != '"') return expected("a valid string");
        if (!is_apostrophe) as_json += '\\';
      }
      as_json += rest_[at];
    }
    Result<Value> string = json::parse(as_json + '"');
    if (at == rest_.size() || !string) return expected("a valid string");
    rest_.remove_prefix(at + 1);
    return string;
  }

  using Rule = Result<Expression> (PathParser::*)();

  /// Every recursion passes through here.
  Result<Expression> nested(Rule rule) {
    if (++nesting_ > Path::kMaxNesting) {
      return fail("ERR a path may nest {} deep", Path::kMaxNesting);
    }
    Result<Expression> expression = (this->*rule)();
    --nesting_;
    return expression;
  }

  Result<Expression> disjunction() { return chain(Operation::Or, "||", &PathParser::conjunction); }
  Result<Expression> conjunction() { return chain(Operation::And, "&&", &PathParser::condition); }

  Result<Expression> chain(Operation form, std::string_view sign, Rule link) {
    Expression all{form};
    do {
      all.operands.push_back(TRY((this->*link)()));
    } while (take_sign(sign));
    return std::move(all.operands.size() == 1 ? all.operands.front() : all);
  }

  Result<Expression> condition() {
    const bool negated = take_sign("!");
    const bool enclosed = take_sign("(");
    Expression first = TRY(enclosed ? nested(&PathParser::disjunction) : operand());
    if (enclosed && !take_sign(")")) return expected(")");
    if (const auto form = negated || enclosed ? std::nullopt : comparison_sign()) {
      Expression comparison = with_operand(*form, std::move(first));
      comparison.operands.push_back(TRY(operand()));
      if (!std::ranges::all_of(comparison.operands, is_value)) return expected("single values");
      return comparison;
    }
    if (!is_test(first)) return expected("a comparison");
    if (negated) return with_operand(Operation::Not, std::move(first));
    return first;
  }

  std::optional<Operation> comparison_sign() {
    using enum Expression::Form;
    static constexpr std::pair<std::string_view, Operation> kSigns[] = {
        {"==", Equal},          {"!=", NotEqual}, {"=~", Resembles}, {"<=", LessOrEqual},
        {">=", GreaterOrEqual}, {"<", Less},      {">", Greater}};
    for (const auto& [sign, form] : kSigns) {
      if (take_sign(sign)) return form;
    }
    return std::nullopt;
  }

  Result<Expression> operand() {
    skip_blanks();
    if (const bool is_relative = take("@"); is_relative || take("$")) {
      Expression found{.form = Operation::Query, .query = {is_relative}};
      TRY(add_segments(found.query));
      return found;
    }
    Expression constant;
    if (at_quote()) {
      constant.literal = TRY(quoted());
      return constant;
    }
    const std::string_view word = take_any_of("+-.0123456789Eabcdefghijklmnopqrstuvwxyz_");
    if (take("(")) return call(word);
    Result<Value> literal = json::parse(word);
    if (!literal) return expected("a path, a literal or a function");
    constant.literal = literal.take();
    return constant;
  }

  Result<Expression> call(std::string_view name) {
    struct Signature {
      std::string_view name;
      Operation form;
      size_t operands;
      bool takes_query;
    };
    static constexpr Signature kFunctions[] = {{"length", Operation::Length, 1, false},
                                               {"count", Operation::Count, 1, true},
                                               {"value", Operation::ValueOf, 1, true},
                                               {"match", Operation::Match, 2, false},
                                               {"search", Operation::Search, 2, false}};
    const auto* function = std::ranges::find(kFunctions, name, &Signature::name);
    if (function == std::end(kFunctions)) return expected("a known function");
    Expression applied{function->form};
    do {
      const Expression& given = applied.operands.emplace_back(TRY(nested(&PathParser::operand)));
      if (function->takes_query ? given.form != Operation::Query : !is_value(given)) {
        return expected(function->takes_query ? "a path" : "a single value");
      }
    } while (applied.operands.size() < function->operands && take_sign(","));
    if (applied.operands.size() < function->operands) return expected("a second argument");
    if (!take_sign(")")) return expected(")");
    return applied;
  }

  [[nodiscard]] bool at_quote() const { return rest_.starts_with('"') || rest_.starts_with('\''); }

  bool take(std::string_view word) {
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  /// Blanks may come before it. They are skipped even if it does not follow.
  bool take_sign(std::string_view sign) {
    skip_blanks();
    return take(sign);
  }

  std::string_view take_while(auto belongs) {
    const std::string_view taken{rest_.begin(), std::ranges::find_if_not(rest_, belongs)};
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view take_any_of(std::string_view letters) {
    return take_while([letters](char c) { return letters.find(c) != letters.npos; });
  }

  void skip_blanks() { take_any_of(kBlanks); }

  [[nodiscard]] Error expected(std::string_view what) const {
    return fail("ERR invalid path: expected {} at byte {}", what, text_.size() - rest_.size());
  }

  std::string_view text_;
  std::string_view rest_;
  int nesting_ = 0;
};

}  // namespace

bool Query::is_singular() const {
  return std::ranges::all_of(segments, [](const Segment& segment) {
    const Selector::Form form = segment.selectors.front().form;
    return !segment.descends && segment.selectors.size() == 1 &&
           (form == Selector::Form::Name || form == Selector::Form::Index);
  });
}

Result<Path> Path::parse(std::string_view text) {
  if (text.size() > kMaxBytes) return fail("ERR a path may have {} bytes", kMaxBytes);
  // Its names may become those of members.
  const bool is_ascii = std::ranges::all_of(text, [](char c) { return (c & 0x80) == 0; });
  if (!is_ascii && as_utf8(text) != text) return fail("ERR invalid path: it is not UTF-8");
  // A dotted path may begin with a name such as $id.
  const bool is_dotted =
      !text.starts_with('$') || (text.size() > 1 && may_be_in_bare_name(text[1]));
  Query query = TRY(PathParser{text}.whole(is_dotted));
  return Path{text, is_dotted, std::move(query)};
}

std::string Path::shown() const {
  constexpr size_t kShownBytes = 128;
  if (is_root()) return "$";
  const bool starts_with_name = !text.starts_with('.') && !text.starts_with('[');
  const char* start = !is_dotted ? "" : starts_with_name ? "$." : "$";
  return start + printable(text.substr(0, kShownBytes));
}

}  // namespace picket::node::json
