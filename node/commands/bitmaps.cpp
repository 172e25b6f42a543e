#include <algorithm>

#include "node/commands/arguments.hpp"
#include "node/commands/families.hpp"
#include "node/commands/overwrite.hpp"
#include "node/engine/registry.hpp"
#include "node/store/types/bits.hpp"

namespace picket::node {
namespace {

/// With a `field_width`, "#3" is the offset of the fourth field of that width.
Result<uint64_t> parse_bit_offset(const Context& ctx, std::string_view text,
                                  unsigned field_width = 0) {
  const bool scaled = field_width != 0 && text.starts_with('#');
  const auto number = to_integer(text.substr(scaled ? 1 : 0));
  int64_t offset = 0;
  if (!number || *number < 0 ||
      __builtin_mul_overflow(*number, scaled ? field_width : 1, &offset) ||
      static_cast<size_t>(offset) / 8 >= ctx.longest_string()) {
    return fail("ERR bit offset is not an integer or out of range");
  }
  return static_cast<uint64_t>(offset);
}

/// An absent key has no bits.
Result<std::string_view> find_bitmap(Context& ctx, std::string_view key) {
  const Entry* entry = TRY(ctx.db.find_string(key));
  return entry != nullptr ? entry->string() : std::string_view{};
}

/// Returns whether the string had to grow.
bool extend_to_bit(LongString& string, uint64_t bit) {
  if (bit / 8 < string.view().size()) return false;
  string.resize(bit / 8 + 1);
  return true;
}

Status setbit(Context& ctx, Args args) {
  const uint64_t bit = TRY(parse_bit_offset(ctx, args[2]));
  const bool value =
      TRY(parse_integer(args[3], 0, 1, "ERR bit is not an integer or out of range")) == 1;
  LongString& string = *TRY(ctx.db.edit_string(args[1]));
  const bool grew = extend_to_bit(string, bit);
  const bool old = bits::get(string.view(), bit);
  bits::set(string.bytes(bit / 8, 1), bit, value);
  ctx.reply.integer(old);
  return grew || old != value ? ctx.changed("setbit", args[1]) : Status{};
}

Status getbit(Context& ctx, Args args) {
  const uint64_t bit = TRY(parse_bit_offset(ctx, args[2]));
  ctx.reply.integer(bits::get(TRY(find_bitmap(ctx, args[1])), bit));
  return {};
}

/// The range of BITCOUNT and BITPOS. A negative end counts from the back.
struct BitSpan {
  int64_t start = 0;
  int64_t end = -1;
  /// Bits in each position.
  int64_t unit = 8;

  Status set_unit(std::string_view word) {
    if (!iequals(word, "bit") && !iequals(word, "byte")) return syntax_error();
    unit = iequals(word, "bit") ? 1 : 8;
    return {};
  }

  /// Null if it takes in no bit.
  [[nodiscard]] std::optional<bits::Range> within(std::string_view bytes) const {
    const int64_t length = std::ssize(bytes) * 8 / unit;
    const auto resolve = [&](int64_t at) {
      return at < 0 ? std::max<int64_t>(at + length, 0) : at;
    };
    const int64_t first = resolve(start);
    const int64_t last = std::min(resolve(end), length - 1);
    if (first > last) return std::nullopt;
    return bits::Range{static_cast<uint64_t>(first * unit),
                       static_cast<uint64_t>((last + 1) * unit - 1)};
  }
};

Result<uint64_t> count_bits(std::string_view bytes, Args words) {
  if (words.size() == 1 || words.size() > 3) return syntax_error();
  BitSpan span;
  if (!words.empty()) {
    span.start = TRY(parse_integer(words[0]));
    span.end = TRY(parse_integer(words[1]));
  }
  if (words.size() == 3) TRY(span.set_unit(words[2]));
  if (span.end < span.start && span.start < 0) return 0;
  const auto range = span.within(bytes);
  return range ? bits::count(bytes, *range) : 0;
}

Status bitcount(Context& ctx, Args args) {
  if (!ctx.has_old_rules()) TRY(count_bits("", args.subspan(2)));
  const Entry* entry = TRY(ctx.db.find_string(args[1]));
  ctx.reply.integer(entry != nullptr ? TRY(count_bits(entry->string(), args.subspan(2))) : 0);
  return {};
}

Result<int64_t> find_bit(std::string_view bytes, bool value, Args words) {
  if (words.size() > 3) return syntax_error();
  BitSpan span;
  if (!words.empty()) span.start = TRY(parse_integer(words[0]));
  if (words.size() == 3) TRY(span.set_unit(words[2]));
  const bool has_end = words.size() > 1;
  if (has_end) span.end = TRY(parse_integer(words[1]));
  const auto range = span.within(bytes);
  if (!range) return -1;
  if (const auto found = bits::find(bytes, *range, value)) return static_cast<int64_t>(*found);
  // Without an end, the zeros beyond the string count.
  return value || has_end ? -1 : std::ssize(bytes) * 8;
}

Status bitpos(Context& ctx, Args args) {
  const int64_t value = TRY(parse_integer(args[2]));
  if (value != 0 && value != 1) return fail("ERR The bit argument must be 1 or 0.");
  if (!ctx.has_old_rules()) TRY(find_bit("", true, args.subspan(3)));
  const Entry* entry = TRY(ctx.db.find_string(args[1]));
  ctx.reply.integer(entry ? TRY(find_bit(entry->string(), value == 1, args.subspan(3))) : -value);
  return {};
}

Result<bits::Operation> parse_bit_operation(std::string_view word) {
  if (iequals(word, "and")) return bits::Operation::And;
  if (iequals(word, "or")) return bits::Operation::Or;
  if (iequals(word, "xor")) return bits::Operation::Xor;
  if (iequals(word, "not")) return bits::Operation::Not;
  if (iequals(word, "diff")) return bits::Operation::Diff;
  if (iequals(word, "diff1")) return bits::Operation::Diff1;
  if (iequals(word, "andor")) return bits::Operation::AndOr;
  if (iequals(word, "one")) return bits::Operation::One;
  return syntax_error();
}

Status bitop(Context& ctx, Args args) {
  const auto operation = TRY(parse_bit_operation(args[1]));
  if (operation == bits::Operation::Not && args.size() != 4) {
    return fail("ERR BITOP NOT must be called with a single source key.");
  }
  const bool is_newer = operation > bits::Operation::Not;
  if (is_newer && operation != bits::Operation::One && args.size() == 4) {
    return fail("ERR BITOP {} must be called with at least two source keys.", to_upper(args[1]));
  }
  std::vector<std::string_view> sources;
  size_t length = 0;
  for (const std::string_view key : args.subspan(3)) {
    sources.push_back(TRY(find_bitmap(ctx, key)));
    length = std::max(length, sources.back().size());
  }
  ctx.reply.integer(length);
  if (length == 0) {
    if (!ctx.db.erase(args[2])) return {};
    ctx.replicate_as({"DEL", args[2]});
    return ctx.changed(notify::kGeneric, "del", args[2]);
  }
  LongString result{""};
  result.resize(length);
  bits::combine(operation, sources, result.bytes());
  const Overwrite overwrite{ctx, args[2]};
  if (is_newer && !ctx.has_level(topology::FeatureLevel::Redis8)) {
    ctx.replicate_as({"SET", args[2], result.view()});
  }
  ctx.db.put(args[2], std::move(result));
  overwrite.announce(Type::String);
  return ctx.changed("set", args[2]);
}

struct FieldStep {
  enum class Kind : uint8_t { Get, Set, Add };

  Kind kind = Kind::Get;
  bits::Field field;
  int64_t operand = 0;
  bits::Overflow overflow = bits::Overflow::Wrap;
};

Result<bits::Field> parse_field(const Context& ctx, Options& options) {
  const std::string_view type = options.next();
  const bool is_signed = type.starts_with('i');
  const auto width = is_signed || type.starts_with('u') ? to_integer(type.substr(1)) : std::nullopt;
  if (!width || *width < 1 || *width > (is_signed ? 64 : 63)) {
    return fail(
        "ERR Invalid bitfield type. Use something like i16 u8. Note that u64 is not supported but "
        "i64 is.");
  }
  const auto bit_count = static_cast<unsigned>(*width);
  return bits::Field{TRY(parse_bit_offset(ctx, options.next(), bit_count)), bit_count, is_signed};
}

Result<bits::Overflow> parse_overflow(std::string_view word) {
  if (iequals(word, "wrap")) return bits::Overflow::Wrap;
  if (iequals(word, "sat")) return bits::Overflow::Saturate;
  if (iequals(word, "fail")) return bits::Overflow::Fail;
  return fail("ERR Invalid OVERFLOW type specified");
}

Result<std::vector<FieldStep>> parse_field_steps(const Context& ctx, Args words) {
  std::vector<FieldStep> steps;
  FieldStep step;
  for (Options options{words}; options.more();) {
    if (options.take("overflow", 1)) {
      step.overflow = TRY(parse_overflow(options.next()));
      continue;
    }
    if (options.take("get", 2)) {
      step.kind = FieldStep::Kind::Get;
    } else if (options.take("set", 3)) {
      step.kind = FieldStep::Kind::Set;
    } else if (options.take("incrby", 3)) {
      step.kind = FieldStep::Kind::Add;
    } else {
      return syntax_error();
    }
    step.field = TRY(parse_field(ctx, options));
    if (step.kind != FieldStep::Kind::Get) step.operand = TRY(parse_integer(options.next()));
    steps.push_back(step);
  }
  return steps;
}

/// Returns whether the step changed the string, or null if it wrote nothing at all.
std::optional<bool> run_field_step(resp::Writer& reply, LongString& string, const FieldStep& step) {
  const int64_t old = step.field.read(string.view());
  bits::Field::Wide wanted = old;
  if (step.kind == FieldStep::Kind::Add) wanted += step.operand;
  if (step.kind == FieldStep::Kind::Set) {
    // To an unsigned field, a negative number is a very large one.
    wanted = step.operand;
    if (!step.field.is_signed) wanted = static_cast<uint64_t>(step.operand);
  }
  const auto value = step.field.fit(wanted, step.overflow);
  value ? reply.integer(step.kind == FieldStep::Kind::Add ? *value : old) : reply.null();
  if (!value || step.kind == FieldStep::Kind::Get) return std::nullopt;
  step.field.write(string.bytes(step.field.offset / 8, sizeof(int64_t) + 1), *value);
  return *value != old;
}

template <bool read_only>
Status bitfield(Context& ctx, Args args) {
  const auto steps = TRY(parse_field_steps(ctx, args.subspan(2)));
  uint64_t written_bits = 0;
  for (const FieldStep& step : steps) {
    if (step.kind == FieldStep::Kind::Get) continue;
    written_bits = std::max(written_bits, step.field.offset + step.field.width);
  }
  ctx.reply.array(steps.size());
  if (written_bits == 0) {
    const std::string_view bytes = TRY(find_bitmap(ctx, args[1]));
    for (const FieldStep& step : steps) ctx.reply.integer(step.field.read(bytes));
    return {};
  }
  if (read_only) return fail("ERR BITFIELD_RO only supports the GET subcommand");
  LongString& string = *TRY(ctx.db.edit_string(args[1]));
  const bool grew = extend_to_bit(string, written_bits - 1);
  bool announced = false;
  for (const FieldStep& step : steps) {
    if (const auto changed = run_field_step(ctx.reply, string, step)) announced |= grew || *changed;
  }
  // If every write overflowed there is no event, but the string has still grown.
  return grew || announced ? ctx.changed(announced ? "setbit" : "", args[1]) : Status{};
}

}  // namespace

void add_bitmap_commands(Registry& registry) {
  registry.add({
      {"setbit", setbit},
      {"getbit", getbit},
      {"bitcount", bitcount},
      {"bitpos", bitpos},
      {"bitop", bitop},
      {"bitfield", bitfield<false>},
      {"bitfield_ro", bitfield<true>},
  });
}

}  // namespace picket::node
