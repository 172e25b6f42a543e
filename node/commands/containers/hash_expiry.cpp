// Deadlines of hash fields, and the other commands that name their fields after FIELDS. They follow
// Redis 8.8. Whatever sets a deadline replicates an absolute one, for just the fields that got it.

#include <algorithm>

#include "common/catalog/command.hpp"
#include "node/commands/containers/commands.hpp"
#include "node/commands/containers/common.hpp"
#include "node/commands/containers/hashes.hpp"
#include "node/engine/registry.hpp"

namespace picket::node {
namespace {

/// The latest that Redis loads from a snapshot: a day in the year 4199.
constexpr UnixMillis kLatestFieldDeadline = (int64_t{1} << 46) - 1;

// What the reply says about each field.
constexpr int kNoSuchField = -2;
constexpr int kFieldPersists = -1;
constexpr int kConditionNotMet = 0;
constexpr int kFieldUpdated = 1;
constexpr int kFieldDeleted = 2;

Result<UnixMillis> parse_field_deadline(const Context& ctx, DeadlineForm form,
                                        std::string_view text) {
  const int64_t amount = TRY(parse_integer(text));
  if (amount < 0) return fail("ERR invalid expire time, must be >= 0");
  const UnixMillis deadline = TRY(form.deadline(ctx, amount));
  if (deadline <= kLatestFieldDeadline) return deadline;
  // Valkey takes any deadline. It is cut to 48 bits, as when it comes in a snapshot.
  if (ctx.is_replayed()) return std::min(deadline, (UnixMillis{1} << 48) - 1);
  return fail("ERR invalid expire time in '{}' command", ctx.command.name);
}

/// The fields of a command that takes no options: `key FIELDS count field...`.
Result<Args> parse_only_fields(Args args) {
  if (!iequals(args[2], "fields")) {
    return fail("ERR Mandatory argument FIELDS is missing or not at the right position");
  }
  const size_t count =
      TRY(parse_integer(args[3], 1, INT64_MAX, "ERR Number of fields must be a positive integer"));
  if (count == args.size() - 4) return args.subspan(4);
  return fail("ERR The `numfields` parameter must match the number of arguments");
}

/// Takes what follows FIELDS among other options: a count, and `width` words for each.
Status take_fields(Options& options, size_t width, std::string_view bad_count, Args& fields) {
  if (!fields.empty()) return fail("ERR FIELDS keyword specified multiple times");
  if (options.rest().size() < 2) {
    return fail("ERR FIELDS requires at least numfields and one field argument");
  }
  const size_t count = TRY(parse_integer(options.next(), 1, INT32_MAX, bad_count));
  if (count * width > options.rest().size()) return fail("ERR wrong number of arguments");
  fields = options.rest().first(count * width);
  options = Options{options.rest().subspan(fields.size())};
  return {};
}

/// Gives one deadline to some fields of a hash. One that has passed deletes them, and kNever makes
/// them persist.
class DeadlineChange {
 public:
  DeadlineChange(Context& ctx, std::string_view key, UnixMillis deadline)
      : ctx_(ctx), key_(key), deadline_(deadline) {}

  /// The field must be present, and `name` must be one of the command's words.
  int apply(Hash& hash, std::string_view name) {
    names_.push_back(name);
    if (ctx_.is_past(deadline_)) {
      hash.erase(name);
      return kFieldDeleted;
    }
    hash.set_deadline(name, deadline_);
    return kFieldUpdated;
  }

  Status report() {
    if (names_.empty()) return {};
    const NumberText count{names_.size()};
    if (ctx_.is_past(deadline_)) return report_as("hdel", {"hdel", key_});
    ctx_.db.note_field_deadlines(key_);
    if (deadline_ == kNever) return report_as("hpersist", {"hpersist", key_, "fields", count});
    return report_as("hexpire", {"hpexpireat", key_, NumberText{deadline_}, "fields", count});
  }

 private:
  Status report_as(std::string_view event, std::initializer_list<std::string_view> command) {
    names_.insert(names_.begin(), command);
    ctx_.replicate_as(names_);
    return ctx_.changed_fields(event, key_, Args{names_}.subspan(command.size()));
  }

  Context& ctx_;
  const std::string_view key_;
  const UnixMillis deadline_;
  std::vector<std::string_view> names_;
};

/// The options of HEXPIRE and its three relatives.
struct HexpireOptions {
  Args fields;
  bool nx = false;
  bool xx = false;
  bool gt = false;
  bool lt = false;

  static Result<HexpireOptions> parse(Args words) {
    HexpireOptions parsed;
    for (Options options{words}; options.more();) {
      if (options.take("fields")) {
        TRY(take_fields(options, 1, "ERR Parameter `numFields` should be greater than 0",
                        parsed.fields));
      } else if (!take_flag(options, "nx", parsed.nx) && !take_flag(options, "xx", parsed.xx) &&
                 !take_flag(options, "gt", parsed.gt) && !take_flag(options, "lt", parsed.lt)) {
        return fail("ERR unknown argument: {}", options.next());
      }
    }
    if (parsed.fields.empty()) return fail("ERR missing FIELDS argument");
    if (parsed.nx + parsed.xx + parsed.gt + parsed.lt > 1) {
      return fail("ERR Multiple condition flags specified");
    }
    return parsed;
  }

  [[nodiscard]] bool allow(UnixMillis old, UnixMillis wanted) const {
    return !(nx && old != kNever) && !(xx && old == kNever) && !(gt && wanted <= old) &&
           !(lt && wanted >= old);
  }
};

template <TimeUnit kUnit, bool kRelative>
Status hexpire(Context& ctx, Args args) {
  Hash* hash = TRY(ctx.db.edit<Hash>(args[1]));
  const UnixMillis deadline = TRY(parse_field_deadline(ctx, {kUnit, kRelative}, args[2]));
  const HexpireOptions options = TRY(HexpireOptions::parse(args.subspan(3)));
  DeadlineChange change{ctx, args[1], deadline};
  ctx.reply.array(options.fields.size());
  for (const std::string_view name : options.fields) {
    if (const auto field = find_field(ctx, hash, name)) {
      const bool allowed = options.allow(field->deadline, deadline);
      ctx.reply.integer(allowed ? change.apply(*hash, name) : kConditionNotMet);
    } else {
      ctx.reply.integer(kNoSuchField);
    }
  }
  return change.report();
}

Status hpersist(Context& ctx, Args args) {
  Hash* hash = TRY(ctx.db.edit<Hash>(args[1]));
  const Args names = TRY(parse_only_fields(args));
  DeadlineChange change{ctx, args[1], kNever};
  ctx.reply.array(names.size());
  for (const std::string_view name : names) {
    if (const auto field = find_field(ctx, hash, name)) {
      ctx.reply.integer(field->deadline == kNever ? kFieldPersists : change.apply(*hash, name));
    } else {
      ctx.reply.integer(kNoSuchField);
    }
  }
  return change.report();
}

template <TimeUnit kUnit, bool kRelative>
Status httl(Context& ctx, Args args) {
  const Hash* hash = TRY(ctx.db.find<Hash>(args[1]));
  const Args names = TRY(parse_only_fields(args));
  ctx.reply.array(names.size());
  for (const std::string_view name : names) {
    const auto field = find_field(ctx, hash, name);
    if (!field || field->deadline == kNever) {
      ctx.reply.integer(field ? kFieldPersists : kNoSuchField);
      continue;
    }
    const int64_t millis = field->deadline - (kRelative ? ctx.now() : 0);
    ctx.reply.integer(kUnit == TimeUnit::Seconds ? (millis + 999) / 1000 : millis);
  }
  return {};
}

Status hgetdel(Context& ctx, Args args) {
  Hash* hash = TRY(ctx.db.edit<Hash>(args[1]));
  const Args names = TRY(parse_only_fields(args));
  const size_t before = size_of(hash);
  ChangedFields fields{ctx};
  ctx.reply.array(names.size());
  for (const std::string_view name : names) {
    const auto field = find_field(ctx, hash, name);
    reply_value(ctx, field);
    if (field && hash->erase(name)) fields.add(name);
  }
  if (size_of(hash) < before) ctx.changed_fields("hdel", args[1], fields.names());
  return {};
}

/// The options of HGETEX and HSETEX.
struct FieldOptions {
  /// For HSETEX, each name is followed by its value.
  Args fields;
  std::optional<UnixMillis> deadline;
  /// PERSIST for HGETEX, KEEPTTL for HSETEX.
  bool reverses_default = false;
  /// FXX if true, FNX if false.
  std::optional<bool> must_exist;

  static Result<FieldOptions> parse(const Context& ctx, Args words, bool for_set) {
    const std::string_view reversal = for_set ? "KEEPTTL" : "PERSIST";
    FieldOptions parsed;
    for (Options options{words}; options.more();) {
      const std::string_view word = options.next();
      const auto form = DeadlineForm::named(word);
      if (iequals(word, "fields")) {
        if (parsed.fields.empty() && options.rest().size() < 2) return lone_count(options);
        TRY(take_fields(options, for_set ? 2 : 1, kBadCount, parsed.fields));
      } else if (form || iequals(word, reversal)) {
        if (parsed.deadline || parsed.reverses_default) {
          return fail("ERR Only one of EX, PX, EXAT, PXAT or {} arguments can be specified",
                      reversal);
        }
        if (form && !options.more()) return fail("ERR missing expire time");
        if (form) parsed.deadline = TRY(parse_field_deadline(ctx, *form, options.next()));
        parsed.reverses_default = !form;
      } else if (for_set && (iequals(word, "fxx") || iequals(word, "fnx"))) {
        if (parsed.must_exist) return fail("ERR Only one of FXX or FNX arguments can be specified");
        parsed.must_exist = iequals(word, "fxx");
      } else {
        return fail("ERR unknown argument: {}", word);
      }
    }
    if (parsed.fields.empty()) return fail("ERR missing FIELDS argument");
    return parsed;
  }

 private:
  static constexpr std::string_view kBadCount = "ERR invalid number of fields";

  /// The error for a FIELDS with no field after it.
  static Error lone_count(Options& options) {
    if (options.more()) TRY(parse_integer(options.next(), 1, INT32_MAX, kBadCount));
    return fail("ERR wrong number of arguments");
  }
};

Status hgetex(Context& ctx, Args args) {
  Hash* hash = TRY(ctx.db.edit<Hash>(args[1]));
  const FieldOptions options = TRY(FieldOptions::parse(ctx, args.subspan(2), false));
  DeadlineChange change{ctx, args[1], options.deadline.value_or(kNever)};
  ctx.reply.array(options.fields.size());
  for (const std::string_view name : options.fields) {
    const auto field = find_field(ctx, hash, name);
    reply_value(ctx, field);
    if (field && (options.deadline || (options.reverses_default && field->deadline != kNever))) {
      change.apply(*hash, name);
    }
  }
  return change.report();
}

Status hsetex(Context& ctx, Args args) {
  const FieldOptions options = TRY(FieldOptions::parse(ctx, args.subspan(2), true));
  const Args pairs = options.fields;
  Hash* hash = TRY(ctx.db.find_or_create<Hash>(args[1]));
  for (size_t i = 0; options.must_exist && i < pairs.size(); i += 2) {
    if (hash->find(pairs[i]).has_value() == *options.must_exist) continue;
    ctx.reply.integer(0);
    return {};
  }
  const ContainerLimits limits = container_limits(ctx.settings);
  ChangedFields fields{ctx};
  for (size_t i = 0; i < pairs.size(); i += 2) {
    fields.add(pairs[i]);
    const auto old = options.reverses_default ? hash->find(pairs[i]) : std::nullopt;
    hash->set({pairs[i], pairs[i + 1], old ? old->deadline : kNever}, limits);
  }
  ctx.reply.integer(1);
  ctx.changed_fields("hset", args[1], fields.names());
  if (!options.deadline) return {};

  std::vector<std::string_view> words{"hset", args[1]};
  words.insert(words.end(), pairs.begin(), pairs.end());
  ctx.replicate_as(words);
  DeadlineChange change{ctx, args[1], *options.deadline};
  for (size_t i = 0; i < pairs.size(); i += 2) change.apply(*hash, pairs[i]);
  return change.report();
}

}  // namespace

void add_hash_expiry_commands(Registry& registry) {
  using enum TimeUnit;
  registry.add({
      {"hexpire", hexpire<Seconds, true>},
      {"hexpireat", hexpire<Seconds, false>},
      {"hexpiretime", httl<Seconds, false>},
      {"hgetdel", hgetdel},
      {"hgetex", hgetex},
      {"hpersist", hpersist},
      {"hpexpire", hexpire<Milliseconds, true>},
      {"hpexpireat", hexpire<Milliseconds, false>},
      {"hpexpiretime", httl<Milliseconds, false>},
      {"hpttl", httl<Milliseconds, true>},
      {"hsetex", hsetex},
      {"httl", httl<Seconds, true>},
  });
}

}  // namespace picket::node
