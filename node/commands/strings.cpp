#include <algorithm>
#include <cmath>

#include "common/base/hash.hpp"
#include "node/commands/arguments.hpp"
#include "node/commands/expiry.hpp"
#include "node/commands/families.hpp"
#include "node/commands/overwrite.hpp"
#include "node/engine/registry.hpp"
#include "node/engine/reply_limit.hpp"

namespace picket::node {
namespace {

void reply_string(Context& ctx, const Entry* entry) {
  entry != nullptr ? ctx.reply.bulk(entry->string()) : ctx.reply.null();
}

Status check_string_length(const Context& ctx, uint64_t length) {
  if (length <= ctx.longest_string()) return {};
  return fail("ERR string exceeds maximum allowed size (proto-max-bulk-len)");
}

std::string string_digest(std::string_view value) { return fmt::format("{:016x}", xxh3(value)); }

/// IFEQ, IFNE, IFDEQ or IFDNE, with its argument.
struct ValueCondition {
  bool by_digest = false;
  bool wants_equal = true;
  std::string_view operand;

  static std::optional<ValueCondition> named(std::string_view option, std::string_view operand) {
    if (iequals(option, "ifeq")) return ValueCondition{false, true, operand};
    if (iequals(option, "ifne")) return ValueCondition{false, false, operand};
    if (iequals(option, "ifdeq")) return ValueCondition{true, true, operand};
    if (iequals(option, "ifdne")) return ValueCondition{true, false, operand};
    return std::nullopt;
  }

  [[nodiscard]] bool is_like(const ValueCondition& other) const {
    return by_digest == other.by_digest && wants_equal == other.wants_equal;
  }

  /// An absent key equals nothing.
  [[nodiscard]] Result<bool> holds_for(const Entry* entry) const {
    constexpr size_t kDigits = 16;
    if (entry == nullptr) return !wants_equal;
    if (entry->type() != Type::String) return wrong_type();
    if (!by_digest) return (entry->string() == operand) == wants_equal;
    if (operand.size() != kDigits) return fail("ERR must be exactly 16 hexadecimal characters");
    return iequals(string_digest(entry->string()), operand) == wants_equal;
  }
};

/// The options of SET, MSETEX and GETEX.
struct SetOptions {
  enum class Of : uint8_t { Set, Msetex, Getex };

  bool if_absent = false;
  bool if_present = false;
  std::optional<ValueCondition> condition;
  bool get = false;
  bool keep_deadline = false;
  bool persist = false;
  std::optional<DeadlineForm> form;
  std::string_view time;

  static Result<SetOptions> parse(Args words, Of command) {
    const bool sets = command != Of::Getex;
    SetOptions set;
    for (Options options{words}; options.more();) {
      const auto form = DeadlineForm::named(options.rest().front());
      if (sets && !set.if_present && options.take("nx")) {
        set.if_absent = true;
      } else if (sets && !set.if_absent && options.take("xx")) {
        set.if_present = true;
      } else if (command == Of::Set && options.take("get")) {
        set.get = true;
      } else if (!set.form && options.take(sets ? "keepttl" : "persist")) {
        (sets ? set.keep_deadline : set.persist) = true;
      } else if (form && options.rest().size() > 1 && !set.keep_deadline && !set.persist &&
                 set.form.value_or(*form) == *form) {
        options.next();
        set.form = form;
        set.time = options.next();
      } else if (command != Of::Set || !set.take_condition(options)) {
        return syntax_error();
      }
    }
    return set;
  }

  bool take_condition(Options& options) {
    if (if_absent || if_present || options.rest().size() < 2) return false;
    const std::string_view option = options.next();
    const auto next = ValueCondition::named(option, options.next());
    if (!next || (condition && !condition->is_like(*next))) return false;
    condition = next;
    return true;
  }

  [[nodiscard]] Result<bool> allow(const Entry* old) const {
    if (old != nullptr ? if_absent : if_present) return false;
    return condition ? condition->holds_for(old) : true;
  }

  [[nodiscard]] Result<UnixMillis> deadline(const Context& ctx) const {
    return form ? form->parse(ctx, time) : kNever;
  }
};

void store_string(Context& ctx, std::string_view key, std::string_view value,
                  UnixMillis deadline = kNever) {
  const Overwrite overwrite{ctx, key};
  ctx.db.set(key, value, deadline);
  overwrite.announce(Type::String);
}

Status store_expiring(Context& ctx, std::string_view key, std::string_view value,
                      UnixMillis deadline) {
  store_string(ctx, key, value, deadline);
  replicate_set(ctx, key, value, deadline);
  ctx.changed("set", key);
  ctx.notify(notify::kGeneric, "expire", key);
  return {};
}

Status set_with_options(Context& ctx, Args args) {
  const auto options = TRY(SetOptions::parse(args.subspan(3), SetOptions::Of::Set));
  const UnixMillis deadline = TRY(options.deadline(ctx));
  const std::string_view key = args[1];
  const Entry* old = options.get ? TRY(ctx.db.find_string(key)) : ctx.db.peek(key);
  const bool allowed = TRY(options.allow(old));
  if (options.get) {
    reply_string(ctx, old);
  } else {
    allowed ? ctx.reply.ok() : ctx.reply.null();
  }
  if (!allowed) return {};
  if (ctx.is_past(deadline) && !ctx.has_old_rules()) {
    return old != nullptr ? expire_at(ctx, key, deadline) : Status{};
  }
  if (options.form) return store_expiring(ctx, key, args[2], deadline);
  const UnixMillis kept = options.keep_deadline && old ? old->deadline() : kNever;
  store_string(ctx, key, args[2], kept);
  if (options.condition) replicate_set(ctx, key, args[2], kept);
  return ctx.changed("set", key);
}

Status set(Context& ctx, Args args) {
  if (args.size() > 3) return set_with_options(ctx, args);
  store_string(ctx, args[1], args[2]);
  ctx.reply.ok();
  return ctx.changed("set", args[1]);
}

Status setnx(Context& ctx, Args args) {
  const bool absent = ctx.db.find(args[1]) == nullptr;
  ctx.reply.integer(absent);
  if (!absent) return {};
  ctx.db.set(args[1], args[2]);
  return ctx.changed("set", args[1]);
}

template <TimeUnit unit>
Status setex(Context& ctx, Args args) {
  const UnixMillis deadline = TRY(DeadlineForm{unit}.parse(ctx, args[2]));
  ctx.reply.ok();
  return store_expiring(ctx, args[1], args[3], deadline);
}

Status get(Context& ctx, Args args) {
  reply_string(ctx, TRY(ctx.db.find_string(args[1])));
  return {};
}

Status getset(Context& ctx, Args args) {
  TRY(get(ctx, args));
  store_string(ctx, args[1], args[2]);
  return ctx.changed("set", args[1]);
}

Status delete_key(Context& ctx, std::string_view key) {
  if (!ctx.db.erase(key)) return {};
  ctx.replicate_as({"DEL", key});
  return ctx.changed(notify::kGeneric, "del", key);
}

Status getdel(Context& ctx, Args args) {
  TRY(get(ctx, args));
  return delete_key(ctx, args[1]);
}

Status delex(Context& ctx, Args args) {
  if (args.size() != 2 && args.size() != 4) return wrong_arity(ctx);
  const Entry* entry = ctx.db.find(args[1]);
  bool deletes = entry != nullptr;
  if (deletes && args.size() == 4) {
    if (entry->type() != Type::String) {
      return fail("ERR Key should be of string type if conditions are specified");
    }
    const auto condition = ValueCondition::named(args[2], args[3]);
    if (!condition) return fail("ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE");
    deletes = TRY(condition->holds_for(entry));
  }
  ctx.reply.integer(deletes);
  return deletes ? delete_key(ctx, args[1]) : Status{};
}

Status delifeq(Context& ctx, Args args) {
  const bool deletes = TRY(ValueCondition{.operand = args[2]}.holds_for(ctx.db.find(args[1])));
  ctx.reply.integer(deletes);
  return deletes ? delete_key(ctx, args[1]) : Status{};
}

Status digest_command(Context& ctx, Args args) {
  const Entry* entry = TRY(ctx.db.find_string(args[1]));
  entry != nullptr ? ctx.reply.bulk(string_digest(entry->string())) : ctx.reply.null();
  return {};
}

Status getex(Context& ctx, Args args) {
  const auto options = TRY(SetOptions::parse(args.subspan(2), SetOptions::Of::Getex));
  const Entry* entry = TRY(ctx.db.find_string(args[1]));
  reply_string(ctx, entry);
  if (entry == nullptr) return {};
  if (options.form) return expire_at(ctx, args[1], TRY(options.form->parse(ctx, options.time)));
  return options.persist && entry->has_deadline() ? expire_at(ctx, args[1], kNever) : Status{};
}

Status mget(Context& ctx, Args args) {
  ctx.reply.array(args.size() - 1);
  for (const std::string_view key : args.subspan(1)) {
    if (is_too_long(ctx.reply)) break;
    const Entry* entry = ctx.db.find(key);
    reply_string(ctx, entry != nullptr && entry->type() == Type::String ? entry : nullptr);
  }
  return {};
}

void set_pairs(Context& ctx, Args args) {
  for (size_t i = 1; i < args.size(); i += 2) {
    store_string(ctx, args[i], args[i + 1]);
    ctx.changed("set", args[i]);
  }
}

Status mset(Context& ctx, Args args) {
  if (args.size() % 2 == 0) return wrong_arity(ctx);
  set_pairs(ctx, args);
  ctx.reply.ok();
  return {};
}

Status msetnx(Context& ctx, Args args) {
  if (args.size() % 2 == 0) return wrong_arity(ctx);
  bool all_absent = true;
  for (size_t i = 1; i < args.size() && all_absent; i += 2) all_absent = !ctx.db.find(args[i]);
  if (all_absent) set_pairs(ctx, args);
  ctx.reply.integer(all_absent);
  return {};
}

Status msetex(Context& ctx, Args args) {
  const size_t words = 2 * TRY(parse_integer(args[1], 1, INT32_MAX, "ERR invalid numkeys value"));
  if (words > args.size() - 2) return fail("ERR wrong number of key-value pairs");
  const Args pairs = args.subspan(2, words);
  const auto options = TRY(SetOptions::parse(args.subspan(2 + words), SetOptions::Of::Msetex));
  const UnixMillis deadline = TRY(options.deadline(ctx));
  bool allowed = true;
  for (size_t i = 0; i < words && allowed; i += 2)
    allowed = TRY(options.allow(ctx.db.peek(pairs[i])));
  ctx.reply.integer(allowed);
  for (size_t i = 0; i < words && allowed; i += 2) {
    const std::string_view key = pairs[i];
    const Entry* kept = options.keep_deadline ? ctx.db.peek(key) : nullptr;
    const UnixMillis own_deadline = kept != nullptr ? kept->deadline() : deadline;
    if (ctx.is_past(deadline)) {
      TRY(delete_key(ctx, key));
      continue;
    }
    store_string(ctx, key, pairs[i + 1], own_deadline);
    replicate_set(ctx, key, pairs[i + 1], own_deadline);
    if (options.form) ctx.notify(notify::kGeneric, "expire", key);
    ctx.changed("set", key);
  }
  return {};
}

Status add_to_counter(Context& ctx, std::string_view key, int64_t step) {
  const Entry* entry = TRY(ctx.db.find_string(key));
  int64_t value = entry != nullptr ? TRY(parse_integer(entry->string())) : 0;
  if (__builtin_add_overflow(value, step, &value)) {
    return fail("ERR increment or decrement would overflow");
  }
  ctx.db.update(key, entry, NumberText{value});
  ctx.reply.integer(value);
  return ctx.changed("incrby", key);
}

Status incr(Context& ctx, Args args) { return add_to_counter(ctx, args[1], 1); }
Status decr(Context& ctx, Args args) { return add_to_counter(ctx, args[1], -1); }

Status incrby(Context& ctx, Args args) {
  return add_to_counter(ctx, args[1], TRY(parse_integer(args[2])));
}

Status decrby(Context& ctx, Args args) {
  const int64_t step = TRY(parse_integer(args[2]));
  if (step == INT64_MIN) return fail("ERR decrement would overflow");
  return add_to_counter(ctx, args[1], -step);
}

Status incrbyfloat(Context& ctx, Args args) {
  const Entry* entry = TRY(ctx.db.find_string(args[1]));
  long double value = entry != nullptr ? TRY(parse_long_double(entry->string())) : 0;
  value += TRY(parse_long_double(args[2]));
  if (!std::isfinite(value)) return fail("ERR increment would produce NaN or Infinity");
  const std::string text = format_long_double(value);
  ctx.db.update(args[1], entry, text);
  ctx.reply.bulk(text);
  ctx.replicate_as({"SET", args[1], text, "KEEPTTL"});
  return ctx.changed("incrbyfloat", args[1]);
}

Status write_at(Context& ctx, std::string_view key, size_t offset, std::string_view bytes) {
  TRY(check_string_length(ctx, offset + bytes.size()));
  LongString* string = TRY(ctx.db.edit_string(key));
  string->resize(std::max(string->view().size(), offset + bytes.size()));
  std::copy(bytes.begin(), bytes.end(), string->bytes(offset, bytes.size()).data() + offset);
  ctx.reply.integer(std::ssize(string->view()));
  return {};
}

Status append(Context& ctx, Args args) {
  if (const Entry* entry = TRY(ctx.db.find_string(args[1]))) {
    TRY(write_at(ctx, args[1], entry->string().size(), args[2]));
  } else {
    ctx.db.set(args[1], args[2]);
    ctx.reply.integer(std::ssize(args[2]));
  }
  return ctx.changed("append", args[1]);
}

Status string_length(Context& ctx, Args args) {
  const Entry* entry = TRY(ctx.db.find_string(args[1]));
  ctx.reply.integer(entry != nullptr ? std::ssize(entry->string()) : 0);
  return {};
}

Status setrange(Context& ctx, Args args) {
  const int64_t offset = TRY(parse_integer(args[2]));
  if (offset < 0) return fail("ERR offset is out of range");
  if (args[3].empty()) return string_length(ctx, args);
  TRY(ctx.db.find_string(args[1]));
  TRY(write_at(ctx, args[1], offset, args[3]));
  return ctx.changed("setrange", args[1]);
}

Status getrange(Context& ctx, Args args) {
  int64_t first = TRY(parse_integer(args[2]));
  int64_t last = TRY(parse_integer(args[3]));
  const Entry* entry = TRY(ctx.db.find_string(args[1]));
  const std::string_view string = entry != nullptr ? entry->string() : std::string_view{};
  const int64_t length = std::ssize(string);
  const bool reversed = first < 0 && last < 0 && first > last;
  if (first < 0) first = std::max<int64_t>(0, length + first);
  if (last < 0) last = std::max<int64_t>(0, length + last);
  last = std::min(last, length - 1);
  ctx.reply.bulk(reversed || first > last ? "" : string.substr(first, last - first + 1));
  return {};
}

}  // namespace

void add_string_commands(Registry& registry) {
  registry.add({
      {"append", append},
      {"decr", decr},
      {"decrby", decrby},
      {"delex", delex},
      {"delifeq", delifeq},
      {"digest", digest_command},
      {"get", get},
      {"getdel", getdel},
      {"getex", getex},
      {"getrange", getrange},
      {"getset", getset},
      {"incr", incr},
      {"incrby", incrby},
      {"incrbyfloat", incrbyfloat},
      {"mget", mget},
      {"mset", mset},
      {"msetex", msetex},
      {"msetnx", msetnx},
      {"psetex", setex<TimeUnit::Milliseconds>},
      {"set", set},
      {"setex", setex<TimeUnit::Seconds>},
      {"setnx", setnx},
      {"setrange", setrange},
      {"strlen", string_length},
      {"substr", getrange},
  });
}

}  // namespace picket::node
