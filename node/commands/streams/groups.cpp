// XGROUP, and the commands that work on a group's pending entries.
#include <algorithm>

#include "common/catalog/describe.hpp"
#include "node/commands/families.hpp"
#include "node/commands/streams/idempotence.hpp"
#include "node/engine/registry.hpp"

namespace picket::node {
namespace {

/// The options of XGROUP CREATE and SETID.
struct GroupOptions {
  bool make_stream = false;
  std::optional<int64_t> entries_read;

  static Result<GroupOptions> parse(Args args, bool creating) {
    GroupOptions parsed;
    for (Options options{args.subspan(5)}; options.more();) {
      if (creating && options.take("mkstream")) {
        parsed.make_stream = true;
      } else if (options.take("entriesread", 1)) {
        const int64_t count = TRY(parse_integer(options.next()));
        if (count < -1) return fail("ERR value for ENTRIESREAD must be positive or -1");
        parsed.entries_read = count >= 0 ? std::optional{count} : std::nullopt;
      } else {
        return catalog::wrong_usage(args);
      }
    }
    return parsed;
  }

  /// Redis 8.8 lets no group have read more than was ever added.
  [[nodiscard]] std::optional<int64_t> entries_read_of(const Context& ctx,
                                                       const Stream& stream) const {
    if (!entries_read || ctx.has_old_rules()) return entries_read;
    return static_cast<int64_t>(std::min<uint64_t>(*entries_read, stream.history().entries_added));
  }
};

Error group_needs_stream() {
  return fail(
      "ERR The XGROUP subcommand requires the key to exist. Note that for CREATE you may want to "
      "use the MKSTREAM option to create an empty stream automatically.");
}

/// The stream and the group that an XGROUP subcommand names.
Result<std::pair<Stream*, ConsumerGroup*>> edit_named_group(Context& ctx, Args args) {
  Stream* stream = TRY(ctx.db.edit<Stream>(args[2]));
  if (stream == nullptr) return group_needs_stream();
  ConsumerGroup* group = stream->group(args[3]);
  if (group == nullptr) return no_such_group(args[2], args[3]);
  return std::pair{stream, group};
}

Status xgroup_create(Context& ctx, Args args) {
  const auto options = TRY(GroupOptions::parse(args, true));
  Stream* stream = TRY(ctx.db.edit<Stream>(args[2]));
  if (stream == nullptr && !options.make_stream) return group_needs_stream();
  if (args.size() > 8) return catalog::wrong_usage(args);
  const StreamId end = stream != nullptr ? stream->history().last_id : StreamId{};
  const StreamId position = args[4] == "$" ? end : TRY(parse_stream_id(args[4]));
  const auto new_limits = limits_for_new_stream(ctx, args[2]);
  if (stream == nullptr) {
    stream = TRY(ctx.db.find_or_create<Stream>(args[2]));
    ctx.changed("", args[2]);
  }
  ConsumerGroup* group = stream->add_group(args[3]);
  if (group == nullptr) return fail("BUSYGROUP Consumer Group name already exists");
  group->last_delivered = position;
  group->entries_read = options.entries_read_of(ctx, *stream);
  ctx.replicate_as({"XGROUP", "CREATE", args[2], args[3], position.text(), "MKSTREAM",
                    "ENTRIESREAD", NumberText{group->entries_read.value_or(-1)}});
  if (new_limits) set_producer_limits(ctx, args[2], *stream, *new_limits);
  ctx.reply.ok();
  return ctx.changed_quietly("xgroup-create", args[2]);
}

Status xgroup_setid(Context& ctx, Args args) {
  const auto options = TRY(GroupOptions::parse(args, false));
  const auto [stream, group] = TRY(edit_named_group(ctx, args));
  if (args.size() > 7) return catalog::wrong_usage(args);
  group->last_delivered =
      args[4] == "$" ? stream->history().last_id : TRY(parse_id_or_extreme(args[4]));
  group->entries_read = options.entries_read_of(ctx, *stream);
  ctx.replicate_as({"XGROUP", "SETID", args[2], args[3], group->last_delivered.text(),
                    "ENTRIESREAD", NumberText{group->entries_read.value_or(-1)}});
  ctx.reply.ok();
  return ctx.changed_quietly("xgroup-setid", args[2]);
}

Status xgroup_destroy(Context& ctx, Args args) {
  Stream* stream = TRY(ctx.db.edit<Stream>(args[2]));
  if (stream == nullptr) return group_needs_stream();
  const bool removed = stream->remove_group(args[3]);
  ctx.reply.integer(removed);
  if (!removed) return {};
  ctx.wake_waiters(args[2]);
  return ctx.changed_quietly("xgroup-destroy", args[2]);
}

Status xgroup_createconsumer(Context& ctx, Args args) {
  ConsumerGroup* group = TRY(edit_named_group(ctx, args)).second;
  const bool added = group->add_consumer(args[4], ctx.now()) != nullptr;
  ctx.reply.integer(added);
  return added ? ctx.changed_quietly("xgroup-createconsumer", args[2]) : Status{};
}

Status xgroup_delconsumer(Context& ctx, Args args) {
  ConsumerGroup* group = TRY(edit_named_group(ctx, args)).second;
  Consumer* consumer = group->consumer(args[4]);
  ctx.reply.integer(consumer != nullptr ? consumer->pending.size() : 0);
  if (consumer == nullptr) return {};
  group->remove_consumer(*consumer);
  return ctx.changed_quietly("xgroup-delconsumer", args[2]);
}

Status xack(Context& ctx, Args args) {
  Stream* stream = TRY(ctx.db.edit<Stream>(args[1]));
  int64_t acknowledged = 0;
  if (ConsumerGroup* group = stream != nullptr ? stream->group(args[2]) : nullptr) {
    const auto ids = TRY(parse_stream_ids(args.subspan(3)));
    for (const StreamId id : ids) acknowledged += group->acknowledge(id) ? 1 : 0;
  }
  ctx.reply.integer(acknowledged);
  return acknowledged > 0 ? ctx.changed_quietly() : Status{};
}

/// How XCLAIM and XAUTOCLAIM hand an entry to its new owner.
struct Claim {
  int64_t min_idle = 0;
  UnixMillis time = 0;
  std::optional<uint64_t> count;
  bool just_id = false;

  /// Returns whether the entry, which must exist, had been idle long enough, and is in the reply.
  bool take(Context& ctx, GroupEdit& edit, Consumer& consumer, StreamId id,
            const Delivery& before) const {
    if (!before.is_released() && min_idle > 0 && ctx.now() - before.time < min_idle) return false;
    const uint64_t deliveries = count.value_or(just_id ? before.count : one_more(before.count));
    edit.deliver({&id, 1}, {&consumer, time, deliveries});
    consumer.active_at = ctx.now();
    just_id ? ctx.reply.bulk(id.text()) : void(reply_stream_entry(ctx.reply, edit.stream, id));
    return true;
  }
};

Result<int64_t> parse_claim_number(std::string_view text, std::string_view what,
                                   std::string_view command = "XCLAIM") {
  if (const auto number = to_integer(text)) return *number;
  return fail("ERR Invalid {} argument for {}", what, command);
}

struct ClaimRequest {
  Claim claim;
  std::vector<StreamId> ids;
  bool force = false;
  StreamId last_delivered;

  static Result<ClaimRequest> parse(const Context& ctx, Args args) {
    ClaimRequest request{.claim{.time = ctx.now()}};
    Claim& claim = request.claim;
    claim.min_idle = TRY(parse_claim_number(args[4], "min-idle-time"));
    Options options{args.subspan(5)};
    for (; options.more(); options.next()) {
      const auto id = parse_stream_id(options.rest().front());
      if (!id) break;
      request.ids.push_back(*id);
    }
    while (options.more()) {
      if (options.take("force")) {
        request.force = true;
      } else if (options.take("justid")) {
        claim.just_id = true;
      } else if (options.take("idle", 1)) {
        const int64_t idle = TRY(parse_claim_number(options.next(), "IDLE option"));
        claim.time = ctx.now() - std::max<int64_t>(idle, 0);
      } else if (options.take("time", 1)) {
        claim.time = TRY(parse_claim_number(options.next(), "TIME option"));
      } else if (options.take("retrycount", 1)) {
        const int64_t count = TRY(parse_claim_number(options.next(), "RETRYCOUNT option"));
        claim.count = count >= 0 ? std::optional<uint64_t>{count} : std::nullopt;
      } else if (options.take("lastid", 1)) {
        request.last_delivered = TRY(parse_stream_id(options.next()));
      } else {
        return fail("ERR Unrecognized XCLAIM option '{}'", options.next());
      }
    }
    // The primary's clock may be ahead of this one, and its times stand.
    if (claim.time < 0 || (claim.time > ctx.now() && !ctx.is_replayed())) claim.time = ctx.now();
    return request;
  }
};

Status xclaim(Context& ctx, Args args) {
  GroupEdit edit = TRY(GroupEdit::open(ctx, args[1], args[2]));
  const auto request = TRY(ClaimRequest::parse(ctx, args));
  if (request.last_delivered > edit.group.last_delivered) {
    edit.group.last_delivered = request.last_delivered;
    edit.position_changed();
  }
  Consumer& consumer = edit.attend(args[3]);
  const size_t mark = ctx.reply.mark();
  size_t claimed = 0;
  for (const StreamId id : request.ids) {
    const auto found = edit.group.pending().find(id);
    const bool pending = found != edit.group.pending().end();
    if (!edit.stream.contains(id)) {
      edit.forget(id);
    } else if (pending || request.force) {
      const Delivery before = pending ? found->second : Delivery{};
      claimed += request.claim.take(ctx, edit, consumer, id, before) ? 1 : 0;
    }
  }
  ctx.reply.array_at(mark, claimed);
  // A reader that waits to claim has not reckoned with such an entry.
  if (claimed > 0 && !ctx.is_replayed() && (request.force || request.claim.time < ctx.now())) {
    ctx.wake_waiters(args[1]);
  }
  return {};
}

Status xautoclaim(Context& ctx, Args args) {
  constexpr int64_t kLooksForEachClaim = 10;
  Claim claim{.time = ctx.now()};
  claim.min_idle = TRY(parse_claim_number(args[4], "min-idle-time", "XAUTOCLAIM"));
  const StreamId start = TRY(parse_range_start(args[5]));
  size_t limit = 100;
  for (Options options{args.subspan(6)}; options.more();) {
    if (options.take("count", 1)) {
      limit = TRY(parse_integer(options.next(), 1, INT64_MAX / 16, "ERR COUNT must be > 0"));
    } else if (options.take("justid")) {
      claim.just_id = true;
    } else {
      return syntax_error();
    }
  }
  GroupEdit edit = TRY(GroupEdit::open(ctx, args[1], args[2]));
  Consumer& consumer = edit.attend(args[3]);

  const size_t mark = ctx.reply.mark();
  size_t claimed = 0;
  std::vector<StreamId> deleted;
  const auto& pending = edit.group.pending();
  auto next = pending.lower_bound(start);
  for (size_t looks = limit * kLooksForEachClaim;
       looks > 0 && claimed + deleted.size() < limit && next != pending.end(); --looks) {
    const auto [id, before] = *next++;
    if (edit.stream.contains(id)) {
      claimed += claim.take(ctx, edit, consumer, id, before) ? 1 : 0;
    } else {
      edit.forget(id);
      deleted.push_back(id);
    }
  }
  ctx.reply.array_at(mark, claimed);

  // The cursor comes first in the reply, but is known only now.
  Buffer cursor;
  resp::Writer{cursor}.bulk((next != pending.end() ? next->first : StreamId{}).text());
  ctx.reply.buffer().insert(mark, cursor.view());
  ctx.reply.array(deleted.size());
  for (const StreamId id : deleted) ctx.reply.bulk(id.text());
  ctx.reply.array_at(mark, 3);
  return {};
}

struct ReleaseRequest {
  enum class Mode : uint8_t { Silent, Fail, Fatal };

  Mode mode = Mode::Fail;
  std::vector<StreamId> ids;
  std::optional<uint64_t> count;
  bool force = false;

  static Result<ReleaseRequest> parse(Args words) {
    ReleaseRequest request;
    Options options{words};
    if (options.take("silent")) {
      request.mode = Mode::Silent;
    } else if (options.take("fatal")) {
      request.mode = Mode::Fatal;
    } else if (!options.take("fail")) {
      return fail("ERR mode must be SILENT, FAIL, or FATAL");
    }
    Args ids;
    while (options.more()) TRY(request.take(options, ids));
    if (ids.empty()) return fail("ERR syntax error, expected IDS keyword");
    request.ids = TRY(parse_stream_ids(ids));
    return request;
  }

  Status take(Options& options, Args& id_words) {
    if (options.take("ids", 1)) {
      const size_t number =
          TRY(parse_integer(options.next(), 1, INT32_MAX, "ERR numids must be a positive integer"));
      if (number > options.rest().size()) return fail("ERR number of IDs doesn't match numids");
      id_words = options.rest().first(number);
      options = Options{options.rest().subspan(number)};
    } else if (options.take("retrycount", 1)) {
      const int64_t number = TRY(parse_integer(options.next()));
      if (number < 0) return fail("ERR Invalid RETRYCOUNT value, must be >= 0");
      count = number;
    } else if (options.take("force")) {
      force = true;
    } else {
      return fail("ERR Unrecognized XNACK option '{}'", options.next());
    }
    return {};
  }

  /// The number of deliveries that a released entry is left with.
  [[nodiscard]] uint64_t count_after(uint64_t before) const {
    if (count) return *count;
    if (mode == Mode::Fatal) return INT64_MAX;
    return mode == Mode::Silent && before > 0 ? before - 1 : before;
  }
};

Status xnack(Context& ctx, Args args) {
  const GroupEdit edit = TRY(GroupEdit::open(ctx, args[1], args[2]));
  const auto request = TRY(ReleaseRequest::parse(args.subspan(3)));
  TRY(ctx.require_level(topology::FeatureLevel::Redis8));
  int64_t released = 0;
  for (const StreamId id : request.ids) {
    const auto found = edit.group.pending().find(id);
    const bool pending = found != edit.group.pending().end();
    if (!pending && !(request.force && edit.stream.contains(id))) continue;
    edit.group.release(id, request.count_after(pending ? found->second.count : 0));
    ++released;
  }
  ctx.reply.integer(released);
  if (released == 0) return {};
  ctx.wake_waiters(args[1]);
  return ctx.changed_quietly();
}

}  // namespace

void add_stream_group_commands(Registry& registry) {
  registry.add({
      {"xgroup|create", xgroup_create},
      {"xgroup|setid", xgroup_setid},
      {"xgroup|destroy", xgroup_destroy},
      {"xgroup|createconsumer", xgroup_createconsumer},
      {"xgroup|delconsumer", xgroup_delconsumer},
      {"xack", xack},
      {"xclaim", xclaim},
      {"xautoclaim", xautoclaim},
      {"xnack", xnack},
  });
}

}  // namespace picket::node
