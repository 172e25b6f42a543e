// XINFO and XPENDING.
#include <algorithm>

#include "common/catalog/describe.hpp"
#include "node/commands/families.hpp"
#include "node/commands/streams/common.hpp"
#include "node/engine/registry.hpp"

namespace picket::node {
namespace {

void report_number(resp::Writer& reply, std::string_view name, std::optional<int64_t> number) {
  reply.bulk(name);
  number ? reply.integer(*number) : reply.null();
}

void report_text(resp::Writer& reply, std::string_view name, std::string_view text) {
  reply.bulk(name);
  reply.bulk(text);
}

/// An array of the first `limit` items.
template <class Items, class Write>
void report_some(resp::Writer& reply, std::string_view name, const Items& items, size_t limit,
                 Write write) {
  const size_t count = std::min(items.size(), limit);
  reply.bulk(name);
  reply.array(count);
  std::for_each_n(items.begin(), count, write);
}

int64_t millis_since(const Context& ctx, UnixMillis time) {
  return ctx.now() - std::clamp<UnixMillis>(time, 0, ctx.now());
}

void report_position(resp::Writer& reply, const Stream& stream, const ConsumerGroup& group) {
  report_text(reply, "last-delivered-id", group.last_delivered.text());
  report_number(reply, "entries-read", group.entries_read);
  report_number(reply, "lag", stream.lag(group));
}

void report_consumer_in_full(resp::Writer& reply, const ConsumerGroup& group,
                             const Consumer& consumer, size_t limit) {
  reply.map(5);
  report_text(reply, "name", consumer.name);
  report_number(reply, "seen-time", consumer.seen_at);
  report_number(reply, "active-time", consumer.active_at);
  report_number(reply, "pel-count", consumer.pending.size());
  report_some(reply, "pending", consumer.pending, limit, [&](StreamId id) {
    const Delivery& delivery = group.pending().at(id);
    reply.array(3);
    reply.bulk(id.text());
    reply.integer(delivery.time);
    reply.integer(delivery.count);
  });
}

void report_group_in_full(Context& ctx, const Stream& stream, std::string_view name,
                          const ConsumerGroup& group, size_t limit) {
  resp::Writer& reply = ctx.reply;
  reply.map(ctx.has_old_rules() ? 7 : 8);
  report_text(reply, "name", name);
  report_position(reply, stream, group);
  report_number(reply, "pel-count", group.pending().size());
  if (!ctx.has_old_rules()) report_number(reply, "nacked-count", group.released().size());
  report_some(reply, "pending", group.pending(), limit, [&](const auto& pending) {
    const auto& [id, delivery] = pending;
    reply.array(4);
    reply.bulk(id.text());
    reply.bulk(delivery.owner_name());
    reply.integer(delivery.shown_time());
    reply.integer(delivery.count);
  });
  report_some(reply, "consumers", group.consumers(), SIZE_MAX, [&](const auto& named) {
    report_consumer_in_full(reply, group, named.second, limit);
  });
}

constexpr size_t kProducerFields = 6;

/// Requests that have expired are not counted, although they may still be there.
void report_producers(Context& ctx, const Producers& producers) {
  const StreamId horizon = producers.horizon(ctx.now());
  size_t names = producers.all().size();
  size_t requests = producers.size();
  for (const auto& [oldest, name] : producers.by_oldest()) {
    if (oldest >= horizon) break;
    const Producers::ByAge& own = producers.all().at(name).by_age;
    const auto first_live = own.lower_bound({horizon, ""});
    requests -= std::distance(own.begin(), first_live);
    names -= first_live == own.end() ? 1 : 0;
  }
  report_number(ctx.reply, "idmp-duration", producers.limits.seconds);
  report_number(ctx.reply, "idmp-maxsize", producers.limits.requests);
  report_number(ctx.reply, "pids-tracked", names);
  report_number(ctx.reply, "iids-tracked", requests);
  report_number(ctx.reply, "iids-added", producers.added);
  report_number(ctx.reply, "iids-duplicates", producers.repeats);
}

Result<const Stream*> inspected_stream(Context& ctx, std::string_view key) {
  const Stream* stream = TRY(ctx.db.find<Stream>(key));
  if (stream == nullptr) return no_such_key();
  return stream;
}

/// How many items each list of XINFO STREAM FULL may have.
Result<size_t> parse_full_limit(Args args) {
  constexpr int64_t kDefault = 10;
  Options options{args.subspan(3)};
  const bool full = options.take("full");
  const auto text = options.take_value("count");
  if (!full || options.more()) return catalog::wrong_usage(args);
  const int64_t count = text ? TRY(parse_integer(*text)) : kDefault;
  return count == 0 ? SIZE_MAX : static_cast<size_t>(count < 0 ? kDefault : count);
}

Status xinfo_stream(Context& ctx, Args args) {
  const Stream& stream = *TRY(inspected_stream(ctx, args[2]));
  const bool full = args.size() > 3;
  const size_t limit = full ? TRY(parse_full_limit(args)) : 0;
  resp::Writer& reply = ctx.reply;
  reply.map((full ? 9 : 10) + (ctx.has_old_rules() ? 0 : kProducerFields));
  report_number(reply, "length", stream.length());
  report_number(reply, "radix-tree-keys", stream.block_count());
  report_number(reply, "radix-tree-nodes", stream.block_count() + 1);
  report_text(reply, "last-generated-id", stream.history().last_id.text());
  report_text(reply, "max-deleted-entry-id", stream.history().max_deleted_id.text());
  report_number(reply, "entries-added", stream.history().entries_added);
  report_text(reply, "recorded-first-entry-id", stream.first_id().text());
  if (!ctx.has_old_rules()) report_producers(ctx, stream.producers());
  if (full) {
    reply.bulk("entries");
    reply_stream_range(reply, stream, {}, limit);
    report_some(reply, "groups", stream.groups(), SIZE_MAX, [&](const auto& named) {
      report_group_in_full(ctx, stream, named.first, named.second, limit);
    });
    return {};
  }
  report_number(reply, "groups", stream.groups().size());
  reply.bulk("first-entry");
  if (!reply_stream_entry(reply, stream, stream.first_id())) reply.null();
  reply.bulk("last-entry");
  if (!reply_stream_entry(reply, stream, stream.newest_id())) reply.null();
  return {};
}

Status xinfo_groups(Context& ctx, Args args) {
  const Stream& stream = *TRY(inspected_stream(ctx, args[2]));
  ctx.reply.array(stream.groups().size());
  for (const auto& [name, group] : stream.groups()) {
    ctx.reply.map(6);
    report_text(ctx.reply, "name", name);
    report_number(ctx.reply, "consumers", group.consumers().size());
    report_number(ctx.reply, "pending", group.pending().size());
    report_position(ctx.reply, stream, group);
  }
  return {};
}

Status xinfo_consumers(Context& ctx, Args args) {
  const ConsumerGroup* group = TRY(inspected_stream(ctx, args[2]))->group(args[3]);
  if (group == nullptr) return no_such_group(args[2], args[3]);
  ctx.reply.array(group->consumers().size());
  for (const auto& [name, consumer] : group->consumers()) {
    const bool was_active = consumer.active_at != Consumer::kNeverActive;
    ctx.reply.map(4);
    report_text(ctx.reply, "name", name);
    report_number(ctx.reply, "pending", consumer.pending.size());
    report_number(ctx.reply, "idle", millis_since(ctx, consumer.seen_at));
    report_number(ctx.reply, "inactive", was_active ? millis_since(ctx, consumer.active_at) : -1);
  }
  return {};
}

void summarise_pending(resp::Writer& reply, const ConsumerGroup& group) {
  reply.array(4);
  reply.integer(group.pending().size());
  if (group.pending().empty()) {
    reply.null();
    reply.null();
    return reply.null_array();
  }
  reply.bulk(group.pending().begin()->first.text());
  reply.bulk(group.pending().rbegin()->first.text());
  const size_t mark = reply.mark();
  size_t owners = 0;
  for (const auto& [name, consumer] : group.consumers()) {
    if (consumer.pending.empty()) continue;
    reply.bulks({name, NumberText{consumer.pending.size()}});
    ++owners;
  }
  reply.array_at(mark, owners);
}

struct PendingQuery {
  int64_t min_idle = 0;
  StreamRange range;
  int64_t limit = 0;
  std::optional<std::string_view> consumer;

  static Result<PendingQuery> parse(Args words) {
    if (words.size() < 3 || words.size() > 6) return syntax_error();
    PendingQuery query;
    if (iequals(words[0], "idle")) {
      query.min_idle = TRY(parse_integer(words[1]));
      words = words.subspan(2);
      if (words.size() < 3) return syntax_error();
    }
    query.limit = TRY(parse_integer(words[2]));
    query.range = TRY(StreamRange::parse(words[0], words[1]));
    if (words.size() > 3) query.consumer = words[3];
    return query;
  }
};

void list_pending(Context& ctx, const ConsumerGroup& group, const PendingQuery& query) {
  const size_t mark = ctx.reply.mark();
  int64_t count = 0;
  // Returns whether to go on.
  const auto offer = [&](StreamId id, const Delivery& delivery) {
    if (id > query.range.last || count >= query.limit) return false;
    const int64_t idle = delivery.is_released() ? -1 : millis_since(ctx, delivery.time);
    if (!delivery.is_released() && idle < query.min_idle) return true;
    ctx.reply.array(4);
    ctx.reply.bulk(id.text());
    ctx.reply.bulk(delivery.owner_name());
    ctx.reply.integer(idle);
    ctx.reply.integer(delivery.count);
    ++count;
    return true;
  };
  const auto& all = group.pending();
  if (!query.consumer) {
    auto at = all.lower_bound(query.range.first);
    while (at != all.end() && offer(at->first, at->second)) ++at;
  } else if (const auto named = group.consumers().find(*query.consumer);
             named != group.consumers().end()) {
    const auto& own = named->second.pending;
    auto at = own.lower_bound(query.range.first);
    while (at != own.end() && offer(*at, all.at(*at))) ++at;
  }
  ctx.reply.array_at(mark, count);
}

Status xpending(Context& ctx, Args args) {
  std::optional<PendingQuery> query;
  if (args.size() > 3) query = TRY(PendingQuery::parse(args.subspan(3)));
  const Stream* stream = TRY(ctx.db.find<Stream>(args[1]));
  const ConsumerGroup* group = stream != nullptr ? stream->group(args[2]) : nullptr;
  if (group == nullptr) return no_key_or_group(args[1], args[2]);
  query ? list_pending(ctx, *group, *query) : summarise_pending(ctx.reply, *group);
  return {};
}

}  // namespace

void add_stream_inspection_commands(Registry& registry) {
  registry.add({
      {"xinfo|stream", xinfo_stream},
      {"xinfo|groups", xinfo_groups},
      {"xinfo|consumers", xinfo_consumers},
      {"xpending", xpending},
  });
}

}  // namespace picket::node
