#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.hpp"
#include "node/store/types/json/value.hpp"

/// Paths into a document, as they are after parsing. The terms are those of RFC 9535.
namespace picket::node::json {

struct Expression;

/// Chooses among the children of one value.
struct Selector {
  enum class Form : uint8_t { Name, Index, Wildcard, Slice, Filter };

  Form form = Form::Wildcard;
  std::string name;
  /// Of a slice. An index is its `start`.
  std::optional<int64_t> start;
  std::optional<int64_t> end;
  int64_t step = 1;
  std::unique_ptr<Expression> filter;
};

struct Segment {
  /// `..`: the selectors apply at every depth.
  bool descends = false;
  std::vector<Selector> selectors;
};

struct Query {
  /// Whether it has only single names and indexes, so that it finds one value at most.
  [[nodiscard]] bool is_singular() const;

  /// It starts at `@`, and not at `$`.
  bool is_relative = false;
  std::vector<Segment> segments;
};

/// A part of a filter. Invariant: its operands have the types that the RFC asks for.
struct Expression {
  enum class Form : uint8_t {
    // These are true or false.
    Or,
    And,
    Not,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Resembles,  ///< Redis's `=~`.
    Match,
    Search,
    /// True if it finds anything. If it is singular, it is also a value.
    Query,
    // These are a value, or nothing.
    Literal,
    Length,
    Count,
    ValueOf,
  };

  Form form = Form::Literal;
  std::vector<Expression> operands;
  Value literal;
  json::Query query;
};

struct Path {
  static constexpr size_t kMaxBytes = 64 << 10;
  /// Of filters, parentheses and functions within each other.
  static constexpr int kMaxNesting = 32;

  /// JSONPath if `text` starts with `$`, and else a dotted path such as `.a[0]`, `a.b` or `.`.
  /// Beyond the RFC it takes `=~`, a dot before a bracket, and more characters in a bare name.
  /// The Error is a reply.
  static Result<Path> parse(std::string_view text);

  [[nodiscard]] bool is_root() const { return query.segments.empty(); }
  /// As JSONPath, shortened for an error.
  [[nodiscard]] std::string shown() const;

  /// It views what was parsed.
  std::string_view text;
  /// A command answers for one value, and not for all that the path finds.
  bool is_dotted = false;
  Query query;
};

}  // namespace picket::node::json
