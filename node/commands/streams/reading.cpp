// XREAD and XREADGROUP, which read on from an id in several streams and may wait for more.
#include "node/commands/families.hpp"
#include "node/commands/streams/common.hpp"
#include "node/engine/registry.hpp"

namespace picket::node {
namespace {

constexpr std::string_view kInGroupRead = " in XREADGROUP with GROUP option";

Error only_for_groups(std::string_view option) {
  return fail("ERR The {} option is only supported by XREADGROUP. You called XREAD instead.",
              option);
}

struct StreamRead {
  Args keys;
  Args ids;
  size_t limit = SIZE_MAX;
  std::optional<Millis> timeout;
  std::string_view group;
  std::string_view consumer;
  bool no_ack = false;
  /// CLAIM: pending entries that have been idle this long come first.
  std::optional<int64_t> min_idle;

  static Result<StreamRead> parse(const Context& ctx, Args args, bool in_group) {
    StreamRead read;
    bool has_group = false;
    Options options{args.subspan(1)};
    while (!options.take("streams", 1)) {
      if (options.take("block", 1)) {
        read.timeout = TRY(parse_timeout(ctx, options.next(), TimeUnit::Milliseconds));
      } else if (options.take("count", 1)) {
        const int64_t count = TRY(parse_integer(options.next()));
        read.limit = count > 0 ? count : SIZE_MAX;
      } else if (options.take("group", 2)) {
        if (!in_group) return only_for_groups("GROUP");
        has_group = true;
        read.group = options.next();
        read.consumer = options.next();
      } else if (options.take("noack")) {
        if (!in_group) return only_for_groups("NOACK");
        read.no_ack = true;
      } else if (options.take("claim", 1)) {
        if (!in_group) return only_for_groups("CLAIM");
        read.min_idle = TRY(parse_integer(options.next(), INT64_MIN, INT64_MAX,
                                          "ERR min-idle-time is not an integer or out of range"));
        if (*read.min_idle < 0) return fail("ERR min-idle-time must be a positive integer");
      } else {
        return syntax_error();
      }
    }
    const Args streams = options.rest();
    if (streams.size() % 2 != 0) {
      return fail(
          "ERR Unbalanced '{}' list of streams: for each stream key an ID{} must be specified.",
          to_lower(args[0]),
          in_group              ? " or '>'"
          : ctx.has_old_rules() ? " or '$'"
                                : ", '+', or '$'");
    }
    if (in_group && !has_group) return fail("ERR Missing GROUP option for XREADGROUP");
    read.keys = streams.first(streams.size() / 2);
    read.ids = streams.last(streams.size() / 2);
    return read;
  }
};

/// The reply to a read: a map from keys to entries, which RESP2 has as an array of pairs.
class StreamsReply {
 public:
  explicit StreamsReply(resp::Writer& reply) : reply_(reply), mark_(reply.mark()) {}

  /// The array of its entries is to be written next.
  void add(std::string_view key) {
    if (!reply_.resp3()) reply_.array(2);
    reply_.bulk(key);
    ++count_;
  }

  /// Returns false, and writes nothing, if no stream was added.
  bool finish() {
    if (count_ == 0) return false;
    reply_.resp3() ? reply_.map_at(mark_, count_) : reply_.array_at(mark_, count_);
    return true;
  }

 private:
  resp::Writer& reply_;
  size_t mark_;
  size_t count_ = 0;
};

/// The ids above `id`, if the stream has an entry among them.
std::optional<StreamRange> entries_after(const Stream& stream, StreamId id) {
  if (id >= stream.history().last_id) return std::nullopt;
  std::optional<StreamRange> range;
  stream.ascend(id.next().value_or(id), StreamId::max(), [&](StreamId first, Args) {
    range = StreamRange{first};
    return false;
  });
  return range;
}

Result<StreamId> parse_read_position(const Stream* stream, std::string_view text) {
  if (text == "$") return stream != nullptr ? stream->history().last_id : StreamId{};
  if (text == "+") {
    return (stream != nullptr ? stream->newest_id() : StreamId{}).previous().value_or(StreamId{});
  }
  if (text != ">") return parse_stream_id(text);
  return fail(
      "ERR The > ID can be specified only when calling XREADGROUP using the GROUP <group> "
      "<consumer> option.");
}

Status xread(Context& ctx, Args args) {
  const auto read = TRY(StreamRead::parse(ctx, args, false));
  StreamsReply streams{ctx.reply};
  std::vector<StreamId> positions;
  for (size_t i = 0; i < read.keys.size(); ++i) {
    const Stream* stream = TRY(ctx.db.find<Stream>(read.keys[i]));
    positions.push_back(TRY(parse_read_position(stream, read.ids[i])));
    if (const auto range = stream ? entries_after(*stream, positions.back()) : std::nullopt) {
      streams.add(read.keys[i]);
      reply_stream_range(ctx.reply, *stream, *range, read.limit);
    }
  }
  if (streams.finish()) return {};
  if (!read.timeout) {
    ctx.reply.null_array();
    return {};
  }

  // "$" must go on meaning the end of the stream as it is now.
  std::vector<std::string> pinned;
  for (const StreamId position : positions) pinned.push_back(position.text());
  std::vector<std::string_view> retry{args.begin(), args.end()};
  std::ranges::copy(pinned, retry.end() - std::ssize(pinned));
  return ctx.block(
      {.keys = read.keys, .type = Type::Stream, .timeout = *read.timeout, .retry_as = retry});
}

/// Null for ">", which asks for entries that the group has not seen.
Result<std::optional<StreamId>> parse_group_position(std::string_view text) {
  if (text == "$" || text == "+") {
    return fail(
        "ERR The {0} ID is meaningless in the context of XREADGROUP: you want to read the history "
        "of this consumer by specifying a proper ID, or use the > ID to get new messages. The {0} "
        "ID would just return an empty result set.",
        text);
  }
  const StreamId id = text == ">" ? StreamId::max() : TRY(parse_stream_id(text));
  return id == StreamId::max() ? std::nullopt : std::optional{id};
}

/// What CLAIM finds in a group.
struct IdleEntries {
  /// The released ones, and then the longest idle first.
  std::vector<StreamId> ids;
  /// How long it is until one more has been idle long enough.
  int64_t wait = INT64_MAX;

  static IdleEntries find(const Context& ctx, const StreamRead& read, GroupEdit& edit) {
    IdleEntries found;
    if (!read.min_idle) return found;
    for (const auto* queue : {&edit.group.released(), &edit.group.owned_by_time()}) {
      for (const auto& [time, id] : *queue) {
        if (found.ids.size() == read.limit) return found;
        if (!edit.stream.contains(id)) continue;
        const int64_t idle = idle_time(ctx, edit.group.pending().at(id));
        if (idle < *read.min_idle) {
          found.wait = std::min(found.wait, *read.min_idle - idle);
          break;
        }
        found.ids.push_back(id);
      }
    }
    return found;
  }

  static int64_t idle_time(const Context& ctx, const Delivery& delivery) {
    return std::max<int64_t>(ctx.now() - delivery.shown_time(), 0);
  }
};

void read_idle(Context& ctx, GroupEdit& edit, Consumer& consumer, std::span<const StreamId> ids) {
  for (const StreamId id : ids) {
    const Delivery before = edit.group.pending().at(id);
    const std::array extras{IdleEntries::idle_time(ctx, before),
                            static_cast<int64_t>(before.count)};
    reply_stream_entry(ctx.reply, edit.stream, id, extras);
    edit.deliver({&id, 1}, {&consumer, ctx.now(), one_more(before.count)});
    consumer.active_at = ctx.now();
  }
}

/// Returns how many entries it has written, which is at most `limit`.
size_t read_new(Context& ctx, const StreamRead& read, GroupEdit& edit, Consumer& consumer,
                StreamRange range, size_t limit) {
  // Beside claimed entries, a new one has been neither idle nor delivered.
  const std::vector<int64_t> extras(read.min_idle ? 2 : 0);
  std::vector<StreamId> ids;
  edit.stream.ascend(range.first, range.last, [&](StreamId id, Args fields) {
    reply_stream_entry(ctx.reply, id, fields, extras);
    edit.stream.advance(edit.group, id);
    ids.push_back(id);
    return ids.size() < limit;
  });
  if (!read.no_ack) {
    edit.deliver(ids, {&consumer, ctx.now()});
    consumer.active_at = ctx.now();
  }
  edit.position_changed();
  return ids.size();
}

void read_pending(Context& ctx, const StreamRead& read, GroupEdit& edit, Consumer& consumer,
                  StreamId after) {
  const size_t mark = ctx.reply.mark();
  size_t count = 0;
  for (auto id = consumer.pending.upper_bound(after);
       id != consumer.pending.end() && count < read.limit; ++id, ++count) {
    if (reply_stream_entry(ctx.reply, edit.stream, *id)) {
      edit.deliver({&*id, 1}, {&consumer, ctx.now(), one_more(edit.group.pending().at(*id).count)});
    } else {
      ctx.reply.array(2);
      ctx.reply.bulk(id->text());
      ctx.reply.null_array();
    }
  }
  ctx.reply.array_at(mark, count);
}

Status xreadgroup(Context& ctx, Args args) {
  const auto read = TRY(StreamRead::parse(ctx, args, true));
  std::vector<std::pair<GroupEdit, std::optional<StreamId>>> sources;
  for (size_t i = 0; i < read.keys.size(); ++i) {
    const GroupEdit edit = TRY(GroupEdit::open(ctx, read.keys[i], read.group, kInGroupRead));
    sources.emplace_back(edit, TRY(parse_group_position(read.ids[i])));
  }

  StreamsReply streams{ctx.reply};
  int64_t wait = INT64_MAX;
  for (size_t i = 0; i < sources.size(); ++i) {
    auto& [edit, position] = sources[i];
    Consumer& consumer = edit.attend(read.consumer);
    if (position) {
      streams.add(read.keys[i]);
      read_pending(ctx, read, edit, consumer, *position);
      continue;
    }
    const IdleEntries idle = IdleEntries::find(ctx, read, edit);
    wait = std::min(wait, idle.wait);
    size_t count = idle.ids.size();
    const auto range = entries_after(edit.stream, edit.group.last_delivered);
    if (count == 0 && !range) continue;
    streams.add(read.keys[i]);
    const size_t mark = ctx.reply.mark();
    read_idle(ctx, edit, consumer, idle.ids);
    if (range && count < read.limit) {
      count += read_new(ctx, read, edit, consumer, *range, read.limit - count);
    }
    ctx.reply.array_at(mark, count);
  }
  if (streams.finish()) return {};
  if (!read.timeout) {
    ctx.reply.null_array();
    return {};
  }
  const Millis look_again = wait == INT64_MAX ? 0ms : std::min<Millis>(Millis{wait}, 1h);
  return ctx.block({.keys = read.keys,
                    .type = Type::Stream,
                    .timeout = *read.timeout,
                    .wake_on_loss = true,
                    .look_again = look_again});
}

}  // namespace

void add_stream_read_commands(Registry& registry) {
  registry.add({{"xread", xread}, {"xreadgroup", xreadgroup}});
}

}  // namespace picket::node
