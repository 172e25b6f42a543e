// The JSON commands that change values of one kind: numbers, booleans, strings and arrays.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "node/commands/arguments.hpp"
#include "node/commands/families.hpp"
#include "node/commands/json/common.hpp"
#include "node/engine/registry.hpp"
#include "node/store/types/json/text.hpp"

namespace picket::node::json {
namespace {

/// One such command's work on all that its path finds. A value of another kind is passed over,
/// and its answer is null. A dotted path needs one of the right kind, and answers for the last.
class Edit {
 public:
  /// Kind::Real stands for any number.
  static Result<Edit> open(Context& ctx, std::string_view key, Path path, Kind kind) {
    Document* document = TRY(ctx.db.edit<Document>(key));
    if (document == nullptr) return no_such_document();
    Edit edit{ctx, key, *document, std::move(path)};
    for (const Match& match : TRY(select(*document, edit.path))) {
      if (kind == Kind::Real ? match.value->is_number() : match.value->is(kind)) {
        edit.targets.push_back(match);
        edit.places_.push_back(edit.answers_.size());
      }
      edit.answers_.emplace_back();
    }
    if (edit.path.is_dotted && edit.targets.empty()) {
      return fail("ERR Path '{}' does not exist or not {} {}", edit.path.shown(),
                  kind == Kind::Array ? "an" : "a", name_of(kind));
    }
    return edit;
  }

  /// Fails unless every target may grow by `bytes`, and hold something of this height.
  Status check_room(size_t bytes, size_t height = 0) const {
    return document.check_room(bytes * targets.size(), depth_of(targets) + height);
  }

  /// `change` is given a target and its index, and returns the answer: null if it changed nothing.
  void apply(FunctionRef<Value(const Value& target, size_t index)> change) {
    bool changed = false;
    for (const size_t at : deepest_first(targets)) {
      answers_[places_[at]] = change(*targets[at].value, at);
      changed |= !answers_[places_[at]].is(Kind::Null);
    }
    if (changed) ctx_.changed(ctx_.command.name, key_);
  }

  /// In RESP's own types.
  Status answer(bool as_array) {
    if (as_array) ctx_.reply.array(answers_.size());
    for (const Value& value : as_array ? std::span{answers_} : last_answer()) {
      if (value.is_number()) {
        write_number(ctx_.reply, value);
      } else {
        value.is(Kind::String) ? ctx_.reply.bulk(value.string()) : ctx_.reply.null();
      }
    }
    return {};
  }
  Status answer() { return answer(!path.is_dotted); }

  Status answer_as_text() {
    ctx_.reply.bulk(path.is_dotted ? text_of(last_answer().front())
                                   : text_of(Value::of_elements(answers_)));
    return {};
  }

  Document& document;
  Path path;
  Matches targets;

 private:
  Edit(Context& ctx, std::string_view key, Document& edited, Path followed)
      : document(edited), path(std::move(followed)), ctx_(ctx), key_(key) {}

  std::span<Value> last_answer() { return {&answers_[places_.back()], 1}; }

  Context& ctx_;
  std::string_view key_;
  std::vector<Value> answers_;
  std::vector<size_t> places_;  ///< Of each target's answer.
};

// Numbers.

enum class Arithmetic : uint8_t { Add, Multiply, Power };

/// Nothing if it is beyond 128 bits. An exponent is not negative.
std::optional<Integer> calculate_exactly(Arithmetic operation, Integer left, Integer right) {
  if (operation == Arithmetic::Add) return left + right;
  const auto multiply = [](Integer& product, Integer factor) {
    return !__builtin_mul_overflow(product, factor, &product);
  };
  if (operation == Arithmetic::Multiply) {
    return multiply(left, right) ? std::optional{left} : std::nullopt;
  }
  Integer power = 1;
  for (; right > 0; right /= 2) {
    if (right % 2 == 1 && !multiply(power, left)) return std::nullopt;
    if (right > 1 && !multiply(left, left)) return std::nullopt;
  }
  return power;
}

Result<Value> calculate(Arithmetic operation, const Value& left, const Value& right) {
  if (left.is(Kind::Integer) && right.is(Kind::Integer) &&
      (operation != Arithmetic::Power || right.integer() >= 0)) {
    const auto exact = calculate_exactly(operation, left.integer(), right.integer());
    if (!exact || *exact < INT64_MIN || *exact > UINT64_MAX) return fail("ERR numeric overflow");
    return Value::of_integer(*exact);
  }
  const double real = operation == Arithmetic::Add        ? left.real() + right.real()
                      : operation == Arithmetic::Multiply ? left.real() * right.real()
                                                          : std::pow(left.real(), right.real());
  if (!std::isfinite(real)) return fail("ERR result is not a number");
  return Value::of_real(real);
}

template <Arithmetic kOperation>
Status json_calculate(Context& ctx, Args args) {
  const Value operand = TRY(parse(args[3]));
  if (!operand.is_number()) return fail("ERR bad input number");
  Edit edit = TRY(Edit::open(ctx, args[1], TRY(Path::parse(args[2])), Kind::Real));
  TRY(edit.check_room(kMaxNumberText));
  std::vector<Value> results;
  for (const Match& target : edit.targets) {
    results.push_back(TRY(calculate(kOperation, *target.value, operand)));
  }
  edit.apply([&](const Value& number, size_t index) {
    edit.document.replace(number, results[index].clone());
    return results[index].clone();
  });
  // Another machine's pow() may differ in the last bit.
  if (kOperation == Arithmetic::Power && !results.empty()) {
    edit.path.query.is_singular()
        ? ctx.replicate_as({"JSON.SET", args[1], args[2], text_of(results.front())})
        : ctx.replicate_as({"JSON.SET", args[1], "$", text_of(edit.document.root())});
  }
  return ctx.reply.resp3() ? edit.answer(true) : edit.answer_as_text();
}

// Booleans and strings.

Status json_toggle(Context& ctx, Args args) {
  Edit edit = TRY(Edit::open(ctx, args[1], TRY(Path::parse(args[2])), Kind::Boolean));
  edit.apply([&](const Value& flag, size_t) {
    edit.document.replace(flag, Value::of_boolean(!flag.boolean()));
    return edit.path.is_dotted ? Value::of_string(text_of(flag))
                               : Value::of_integer(flag.boolean() ? 1 : 0);
  });
  return edit.answer();
}

/// JSON.STRAPPEND key [path] string
Status json_strappend(Context& ctx, Args args) {
  Path path = TRY(optional_path(ctx, args.first(args.size() - 1), 2));
  const Value suffix = TRY(parse(args.back()));
  if (!suffix.is(Kind::String)) {
    return fail("WRONGTYPE wrong type of path value - expected string but found {}",
                name_of(suffix.kind()));
  }
  Edit edit = TRY(Edit::open(ctx, args[1], std::move(path), Kind::String));
  TRY(edit.check_room(printed_size(suffix)));
  edit.apply([&](const Value& string, size_t) {
    const std::string longer = std::string{string.string()}.append(suffix.string());
    edit.document.replace(string, Value::of_string(longer));
    return Value::of_integer(longer.size());
  });
  return edit.answer();
}

// Arrays.

/// A negative index counts from the end.
int64_t from_start(int64_t index, const Value& array) {
  return index < 0 ? std::ssize(array.children()) + index : index;
}

/// Without an index, at the end.
Status insert_elements(Context& ctx, Args args, std::optional<int64_t> index, Args texts) {
  Path path = TRY(Path::parse(args[2]));
  std::vector<Value> elements;
  size_t bytes = 0;
  size_t height = 0;
  for (const std::string_view text : texts) {
    const Value& element = elements.emplace_back(TRY(parse(text)));
    bytes += weight_of(element).text + 1;
    height = std::max(height, height_of(element));
  }
  Edit edit = TRY(Edit::open(ctx, args[1], std::move(path), Kind::Array));
  TRY(edit.check_room(bytes, 1 + height));
  for (const Match& target : edit.targets) {
    const int64_t at = from_start(index.value_or(0), *target.value);
    if (at < 0 || at > std::ssize(target.value->children())) return fail("ERR index out of bounds");
  }
  size_t targets_left = edit.targets.size();
  edit.apply([&](const Value& array, size_t) {
    std::vector<Value> copies;
    if (--targets_left > 0) {
      std::ranges::transform(elements, std::back_inserter(copies), &Value::clone);
    }
    edit.document.insert(array, index ? from_start(*index, array) : array.size(),
                         targets_left > 0 ? copies : elements);
    return Value::of_integer(array.size());
  });
  return edit.answer();
}

Status json_arrappend(Context& ctx, Args args) {
  return insert_elements(ctx, args, std::nullopt, args.subspan(3));
}

Status json_arrinsert(Context& ctx, Args args) {
  const int64_t index = TRY(parse_integer(args[3]));
  return insert_elements(ctx, args, index, args.subspan(4));
}

/// JSON.ARRPOP key [path [index]]
Status json_arrpop(Context& ctx, Args args) {
  Path path = TRY(optional_path(ctx, args, 2, 1));
  const int64_t index = args.size() > 3 ? TRY(parse_integer(args[3])) : -1;
  Edit edit = TRY(Edit::open(ctx, args[1], std::move(path), Kind::Array));
  edit.apply([&](const Value& array, size_t) {
    if (array.size() == 0) return Value{};
    const size_t at =
        std::clamp<int64_t>(from_start(index, array), 0, std::ssize(array.children()) - 1);
    Value popped = Value::of_string(text_of(array.children()[at]));
    edit.document.erase(array, {&at, 1});
    return popped;
  });
  return edit.answer();
}

Status json_arrtrim(Context& ctx, Args args) {
  const int64_t start = TRY(parse_integer(args[3]));
  const int64_t stop = TRY(parse_integer(args[4]));
  Edit edit = TRY(Edit::open(ctx, args[1], TRY(Path::parse(args[2])), Kind::Array));
  edit.apply([&](const Value& array, size_t) {
    const auto within = [&](int64_t index) {
      return std::min<size_t>(std::max<int64_t>(from_start(index, array), 0), array.size());
    };
    const size_t first = within(start);
    const size_t end = std::clamp(within(stop) + 1, first, array.size());
    std::vector<size_t> dropped(array.size() - (end - first));
    const auto behind = std::next(dropped.begin(), static_cast<ptrdiff_t>(first));
    std::iota(dropped.begin(), behind, 0);
    std::iota(behind, dropped.end(), end);
    edit.document.erase(array, dropped);
    return Value::of_integer(array.size());
  });
  return edit.answer();
}

}  // namespace
}  // namespace picket::node::json

void picket::node::add_json_edit_commands(Registry& registry) {
  using namespace json;
  registry.add({
      {"json.numincrby", json_calculate<Arithmetic::Add>},
      {"json.nummultby", json_calculate<Arithmetic::Multiply>},
      {"json.numpowby", json_calculate<Arithmetic::Power>},
      {"json.toggle", json_toggle},
      {"json.strappend", json_strappend},
      {"json.arrappend", json_arrappend},
      {"json.arrinsert", json_arrinsert},
      {"json.arrpop", json_arrpop},
      {"json.arrtrim", json_arrtrim},
  });
}
