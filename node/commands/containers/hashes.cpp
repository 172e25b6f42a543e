#include "node/commands/containers/hashes.hpp"

#include <cmath>

#include "node/commands/containers/commands.hpp"
#include "node/commands/containers/sampling.hpp"
#include "node/engine/registry.hpp"

namespace picket::node {
namespace {

template <bool kRepliesCount>
Status hset(Context& ctx, Args args) {
  if (args.size() % 2 != 0) return wrong_arity(ctx);
  Hash* hash = TRY(ctx.db.find_or_create<Hash>(args[1]));
  const ContainerLimits limits = container_limits(ctx.settings);
  hash->reserve(args.size() / 2 - 1, limits);
  size_t added = 0;
  ChangedFields fields{ctx};
  for (size_t i = 2; i < args.size(); i += 2) {
    added += hash->set({args[i], args[i + 1]}, limits);
    fields.add(args[i]);
  }
  kRepliesCount ? ctx.reply.integer(added) : ctx.reply.ok();
  return ctx.changed_fields("hset", args[1], fields.names());
}

Status hsetnx(Context& ctx, Args args) {
  Hash* hash = TRY(ctx.db.find_or_create<Hash>(args[1]));
  const bool absent = !hash->find(args[2]);
  ctx.reply.integer(absent);
  if (!absent) return {};
  hash->set({args[2], args[3]}, container_limits(ctx.settings));
  return ctx.changed_fields("hset", args[1], args.subspan(2, 1));
}

Status hincrby(Context& ctx, Args args) {
  const int64_t step = TRY(parse_integer(args[3]));
  Hash* hash = TRY(ctx.db.find_or_create<Hash>(args[1]));
  const Hash::Field old = hash->find(args[2]).value_or(Hash::Field{.value = "0"});
  const std::optional<int64_t> value = to_integer(old.value);
  if (!value) return fail("ERR hash value is not an integer");
  int64_t sum = 0;
  if (__builtin_add_overflow(*value, step, &sum)) {
    return fail("ERR increment or decrement would overflow");
  }
  hash->set({args[2], NumberText{sum}, old.deadline}, container_limits(ctx.settings));
  ctx.reply.integer(sum);
  return ctx.changed_fields("hincrby", args[1], args.subspan(2, 1));
}

Status hincrbyfloat(Context& ctx, Args args) {
  const long double step = TRY(parse_long_double(args[3]));
  if (!std::isfinite(step)) return fail("ERR value is NaN or Infinity");
  Hash* hash = TRY(ctx.db.find_or_create<Hash>(args[1]));
  const Hash::Field old = hash->find(args[2]).value_or(Hash::Field{.value = "0"});
  const std::optional<long double> value = to_long_double(old.value);
  if (!value) return fail("ERR hash value is not a float");
  if (!std::isfinite(*value + step)) return fail("ERR increment would produce NaN or Infinity");

  const std::string sum = format_long_double(*value + step);
  hash->set({args[2], sum, old.deadline}, container_limits(ctx.settings));
  ctx.reply.bulk(sum);
  // The precision of a long double differs between processors.
  if (old.deadline == kNever) {
    ctx.replicate_as({"hset", args[1], args[2], sum});
  } else {
    ctx.replicate_as({"hsetex", args[1], "keepttl", "fields", "1", args[2], sum});
  }
  return ctx.changed_fields("hincrbyfloat", args[1], args.subspan(2, 1));
}

Status hdel(Context& ctx, Args args) {
  Hash* hash = TRY(ctx.db.edit<Hash>(args[1]));
  const size_t before = size_of(hash);
  ChangedFields fields{ctx};
  for (const std::string_view name : args.subspan(2)) {
    if (hash != nullptr && hash->erase(name)) fields.add(name);
  }
  ctx.reply.integer(before - size_of(hash));
  if (size_of(hash) < before) ctx.changed_fields("hdel", args[1], fields.names());
  return {};
}

Status hget(Context& ctx, Args args) {
  reply_value(ctx, find_field(ctx, TRY(ctx.db.find<Hash>(args[1])), args[2]));
  return {};
}

Status hmget(Context& ctx, Args args) {
  const Hash* hash = TRY(ctx.db.find<Hash>(args[1]));
  ctx.reply.array(args.size() - 2);
  for (const std::string_view name : args.subspan(2)) reply_value(ctx, find_field(ctx, hash, name));
  return {};
}

Status hexists(Context& ctx, Args args) {
  ctx.reply.integer(find_field(ctx, TRY(ctx.db.find<Hash>(args[1])), args[2]).has_value());
  return {};
}

Status hstrlen(Context& ctx, Args args) {
  const auto field = find_field(ctx, TRY(ctx.db.find<Hash>(args[1])), args[2]);
  ctx.reply.integer(field ? field->value.size() : 0);
  return {};
}

/// The fields of a hash, which may be null, without those that is_hidden().
class VisibleFields {
 public:
  using Visit = Hash::Visit;

  VisibleFields(const Context& ctx, const Hash* hash)
      : ctx_(ctx), hash_(hash), size_(size_of(hash)) {
    if (hash && ctx.keyspace.expiry == Expiry::Hide) size_ -= hash->count_expired(ctx.now());
  }

  [[nodiscard]] size_t size() const { return size_; }

  void for_each(Visit visit) const {
    if (size_ == 0) return;
    hash_->for_each([&](const Hash::Field& field) {
      if (!is_hidden(ctx_, field)) visit(field);
    });
  }

  /// size() must not be 0.
  void pick(Random& random, Visit visit) const {
    for (bool found = false; !found;) {
      hash_->pick(random, [&](const Hash::Field& field) {
        found = !is_hidden(ctx_, field);
        if (found) visit(field);
      });
    }
  }

 private:
  const Context& ctx_;
  const Hash* hash_;
  size_t size_;
};

Status hlen(Context& ctx, Args args) {
  const Hash* hash = TRY(ctx.db.find<Hash>(args[1]));
  ctx.reply.integer(VisibleFields{ctx, hash}.size());
  return {};
}

template <bool kNames, bool kValues>
Status list_fields(Context& ctx, Args args) {
  const Hash* hash = TRY(ctx.db.find<Hash>(args[1]));
  const VisibleFields fields{ctx, hash};
  (kNames && kValues) ? ctx.reply.map(fields.size()) : ctx.reply.array(fields.size());
  fields.for_each([&](const Hash::Field& field) {
    if (kNames) ctx.reply.bulk(field.name);
    if (kValues) ctx.reply.bulk(field.value);
  });
  return {};
}

Status hrandfield(Context& ctx, Args args) {
  const SampleRequest request = TRY(SampleRequest::parse(args.subspan(2), "withvalues"));
  const Hash* hash = TRY(ctx.db.find<Hash>(args[1]));
  const VisibleFields fields{ctx, hash};
  return reply_sample(ctx, fields.size() > 0 ? &fields : nullptr, request,
                      [](resp::Writer& out, const Hash::Field& field) { out.bulk(field.value); });
}

Status hscan(Context& ctx, Args args) {
  return scan_container<Hash>(ctx, args, [&](Scan& scan, const Hash::Field& field) {
    is_hidden(ctx, field) ? scan.skip() : scan.offer(field.name, field.value);
  });
}

}  // namespace

void add_hash_commands(Registry& registry) {
  registry.add({
      {"hdel", hdel},
      {"hexists", hexists},
      {"hget", hget},
      {"hgetall", list_fields<true, true>},
      {"hincrby", hincrby},
      {"hincrbyfloat", hincrbyfloat},
      {"hkeys", list_fields<true, false>},
      {"hlen", hlen},
      {"hmget", hmget},
      {"hmset", hset<false>},
      {"hrandfield", hrandfield},
      {"hscan", hscan},
      {"hset", hset<true>},
      {"hsetnx", hsetnx},
      {"hstrlen", hstrlen},
      {"hvals", list_fields<false, true>},
  });
}

}  // namespace picket::node
