// Commands that add, read and remove a stream's entries.
#include <algorithm>

#include <boost/container/small_vector.hpp>

#include "node/commands/families.hpp"
#include "node/commands/streams/idempotence.hpp"
#include "node/commands/streams/removal.hpp"
#include "node/engine/registry.hpp"

namespace picket::node {
namespace {

/// The options that XADD and XTRIM share.
class TrimOptions {
 public:
  /// Returns whether one of them came next.
  Result<bool> take(Options& options) {
    if (!references_ && (references_ = take_references(options))) return true;
    if (const auto text = options.take_value("limit")) {
      limit_ = TRY(parse_integer(*text));
      if (*limit_ < 0) return fail("ERR The LIMIT argument must be >= 0.");
      return true;
    }
    const bool by_length = options.take("maxlen", 1);
    if (!by_length && !options.take("minid", 1)) return false;
    if (trim_) {
      return fail("ERR syntax error, MAXLEN and MINID options at the same time are not compatible");
    }
    trim_ = StreamTrim{.whole_blocks = options.take("~", 1)};
    if (!trim_->whole_blocks) options.take("=", 1);
    if (by_length) {
      const int64_t length = TRY(parse_integer(options.next()));
      if (length < 0) return fail("ERR The MAXLEN argument must be >= 0.");
      trim_->max_length = length;
    } else {
      trim_->min_id = TRY(parse_stream_id(options.next()));
    }
    return true;
  }

  [[nodiscard]] References references() const { return references_.value_or(References::Keep); }

  /// Null if no trimming was asked for.
  Result<std::optional<StreamTrim>> finish(const Settings& settings, bool required) {
    if (!trim_ && limit_.value_or(0) != 0) {
      return fail("ERR syntax error, LIMIT cannot be used without specifying a trimming strategy");
    }
    if (!trim_ && required) {
      return fail("ERR syntax error, XTRIM must be called with a trimming strategy");
    }
    if (limit_ && !(trim_ && trim_->whole_blocks)) {
      return fail("ERR syntax error, LIMIT cannot be used without the special ~ option");
    }
    if (trim_ && limit_ != 0) trim_->limit = limit_.value_or(default_limit(settings));
    return trim_;
  }

 private:
  /// A hundred blocks.
  static size_t default_limit(const Settings& settings) {
    const size_t entries = settings.stream_node_max_entries;
    return 100 * (entries == 0 ? 100 : std::min<size_t>(entries, 10'000));
  }

  std::optional<StreamTrim> trim_;
  std::optional<int64_t> limit_;
  std::optional<References> references_;
};

/// The id argument of XADD: "*", "5-*" or a whole id.
struct WantedId {
  std::optional<uint64_t> millis;
  std::optional<uint64_t> sequence;

  static Result<WantedId> parse(std::string_view text) {
    if (text == "*") return WantedId{};
    const bool open = text.ends_with("-*") && text.find('-') == text.size() - 2;
    const StreamId id = TRY(parse_stream_id(open ? text.substr(0, text.size() - 2) : text));
    return open ? WantedId{id.millis} : WantedId{id.millis, id.sequence};
  }

  [[nodiscard]] Result<StreamId> after(StreamId last, UnixMillis now) const {
    const auto next = last.next();
    if (!next) {
      return fail("ERR The stream has exhausted the last possible ID, unable to add more items");
    }
    if (!millis) return std::max(*next, StreamId{static_cast<uint64_t>(now), 0});
    const StreamId id{*millis, sequence.value_or(*millis == next->millis ? next->sequence : 0)};
    if (id > last) return id;
    return fail("ERR The ID specified in XADD is equal or smaller than the target stream top item");
  }
};

struct AddRequest {
  bool may_create = true;
  std::optional<StreamTrim> trim;
  References references = References::Keep;
  IdempotentRequest idempotence;
  WantedId id;
  Args fields;

  static Result<AddRequest> parse(const Context& ctx, Args words) {
    AddRequest request;
    Options options{words};
    TrimOptions trimming;
    while (options.more() && words.front() != "*") {
      if (options.take("nomkstream")) {
        request.may_create = false;
      } else if (!TRY(trimming.take(options)) && !TRY(request.idempotence.take(options))) {
        break;
      }
    }
    if (options.more()) request.id = TRY(WantedId::parse(options.next()));
    if (request.idempotence.is_given() && request.id.millis) {
      return fail("ERR syntax error, IDMP/IDMPAUTO can be used only with auto-generated IDs");
    }
    request.trim = TRY(trimming.finish(ctx.settings, false));
    request.references = trimming.references();
    request.fields = options.rest();
    if (request.fields.empty() || request.fields.size() % 2 != 0) return wrong_arity(ctx);
    if (request.id.millis == 0 && request.id.sequence == 0) {
      return fail("ERR The ID specified in XADD must be greater than 0-0");
    }
    if (request.idempotence.is_given()) TRY(ctx.require_level(topology::FeatureLevel::Redis8));
    return request;
  }
};

/// A replica's blocks may end elsewhere, so it is told the length that a trim left.
void replicate_entry(Context& ctx, std::string_view key, std::string_view id, Args fields,
                     std::optional<size_t> trimmed_to) {
  const NumberText length{trimmed_to.value_or(0)};
  boost::container::small_vector<std::string_view, 32> effect{"XADD", key};
  if (trimmed_to) effect.insert(effect.end(), {"MAXLEN", length});
  effect.push_back(id);
  effect.insert(effect.end(), fields.begin(), fields.end());
  ctx.replicate_as(Args{effect.data(), effect.size()});
}

Status xadd(Context& ctx, Args args) {
  const std::string_view key = args[1];
  auto [may_create, trim, references, idempotence, wanted, fields] =
      TRY(AddRequest::parse(ctx, args.subspan(2)));
  const auto new_limits = limits_for_new_stream(ctx, key);
  // Any id that got this far suits a new stream, so no error leaves an empty one behind.
  Stream* stream = TRY(may_create ? ctx.db.find_or_create<Stream>(key) : ctx.db.edit<Stream>(key));
  if (stream == nullptr) {
    ctx.reply.null();
    return {};
  }
  if (idempotence.is_given() && idempotence.answer_repeat(ctx, key, *stream, fields)) return {};
  const StreamId id = TRY(wanted.after(stream->history().last_id, ctx.now()));
  stream->append(id, fields,
                 {ctx.settings.stream_node_max_entries, ctx.settings.stream_node_max_bytes});
  const StreamIdText id_text{id};
  ctx.reply.bulk(id_text);

  bool trimmed = trim && references == References::Keep && stream->trim(*trim) > 0;
  replicate_entry(ctx, key, id_text, fields,
                  trimmed ? std::optional{stream->length()} : std::nullopt);
  if (new_limits) set_producer_limits(ctx, key, *stream, *new_limits);
  forget_expired_requests(ctx, key, *stream);
  if (idempotence.is_given()) idempotence.record(ctx, key, *stream, id);
  if (trim && references != References::Keep) {
    trimmed = trim_with_references(ctx, key, *stream, *trim, references) > 0;
  }
  ctx.changed("xadd", key);
  if (trimmed) ctx.notify(notify::kStream, "xtrim", key);
  return {};
}

Status xtrim(Context& ctx, Args args) {
  TrimOptions trimming;
  for (Options options{args.subspan(2)}; options.more();) {
    if (!TRY(trimming.take(options))) return syntax_error();
  }
  const auto trim = TRY(trimming.finish(ctx.settings, true));
  Stream* stream = TRY(ctx.db.edit<Stream>(args[1]));
  size_t removed = 0;
  if (stream != nullptr && trim && trimming.references() != References::Keep) {
    removed = trim_with_references(ctx, args[1], *stream, *trim, trimming.references());
  } else if (stream != nullptr && trim) {
    removed = stream->trim(*trim);
    if (removed > 0) ctx.replicate_as({"XTRIM", args[1], "MAXLEN", NumberText{stream->length()}});
  }
  ctx.reply.integer(removed);
  return removed > 0 ? ctx.changed("xtrim", args[1]) : Status{};
}

Status xdel(Context& ctx, Args args) {
  int64_t removed = 0;
  if (Stream* stream = TRY(ctx.db.edit<Stream>(args[1]))) {
    const auto ids = TRY(parse_stream_ids(args.subspan(2)));
    for (const StreamId id : ids) removed += stream->erase(id) ? 1 : 0;
  }
  ctx.reply.integer(removed);
  return removed > 0 ? ctx.changed("xdel", args[1]) : Status{};
}

Status xlen(Context& ctx, Args args) {
  const Stream* stream = TRY(ctx.db.find<Stream>(args[1]));
  ctx.reply.integer(stream != nullptr ? stream->length() : 0);
  return {};
}

template <bool reverse>
Status xrange(Context& ctx, Args args) {
  const auto range = TRY(StreamRange::parse(args[reverse ? 3 : 2], args[reverse ? 2 : 3]));
  int64_t limit = INT64_MAX;
  for (Options options{args.subspan(4)}; options.more();) {
    if (!options.take("count", 1)) return syntax_error();
    limit = TRY(parse_integer(options.next()));
  }
  const Stream* stream = TRY(ctx.db.find<Stream>(args[1]));
  if (stream == nullptr) {
    ctx.reply.array(0);
  } else if (limit <= 0) {
    ctx.reply.null_array();
  } else {
    reply_stream_range(ctx.reply, *stream, range, limit, reverse);
  }
  return {};
}

Status xsetid(Context& ctx, Args args) {
  const auto too_small = [](std::string_view than) {
    return fail("ERR The ID specified in XSETID is smaller than {}", than);
  };
  const StreamId last_id = TRY(parse_stream_id(args[2]));
  std::optional<int64_t> added;
  StreamId max_deleted;
  for (Options options{args.subspan(3)}; options.more();) {
    if (options.take("entriesadded", 1)) {
      added = TRY(parse_integer(options.next()));
      if (*added < 0) return fail("ERR entries_added must be positive");
    } else if (options.take("maxdeletedid", 1)) {
      max_deleted = TRY(parse_stream_id(options.next()));
      if (last_id < max_deleted) return too_small("the provided max_deleted_entry_id");
    } else {
      return syntax_error();
    }
  }
  Stream* stream = TRY(ctx.db.edit<Stream>(args[1]));
  if (stream == nullptr) return no_such_key();
  const Stream::History& old = stream->history();
  // Redis 7.0 does not check this, and so replicates it.
  if (last_id < old.max_deleted_id && !ctx.is_replayed()) {
    return too_small("current max_deleted_entry_id");
  }
  if (last_id < stream->newest_id()) return too_small("the target stream top item");
  if (added && static_cast<size_t>(*added) < stream->length()) {
    return fail(
        "ERR The entries_added specified in XSETID is smaller than the target stream length");
  }
  stream->set_history({.last_id = last_id,
                       .max_deleted_id = max_deleted.is_zero() ? old.max_deleted_id : max_deleted,
                       .entries_added = added ? static_cast<uint64_t>(*added) : old.entries_added});
  ctx.reply.ok();
  return ctx.changed_quietly("xsetid", args[1]);
}

}  // namespace

void add_stream_entry_commands(Registry& registry) {
  registry.add({
      {"xadd", xadd},
      {"xtrim", xtrim},
      {"xdel", xdel},
      {"xlen", xlen},
      {"xrange", xrange<false>},
      {"xrevrange", xrange<true>},
      {"xsetid", xsetid},
  });
}

}  // namespace picket::node
