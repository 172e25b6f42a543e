// Removing entries with regard to the groups: XDELEX, XACKDEL, and trimming under DELREF or ACKED.
// All of it is replicated as XACK, XDEL and XTRIM.
#include "node/commands/streams/removal.hpp"

#include <algorithm>

#include "node/commands/families.hpp"
#include "node/engine/registry.hpp"

namespace picket::node {
namespace {

// What the reply says about each id.
constexpr int kNotFound = -1;
constexpr int kRemoved = 1;
constexpr int kStillNeeded = 2;

/// Changes one stream, and gathers the effects.
class Removal {
 public:
  Removal(Context& ctx, std::string_view key, Stream& stream)
      : ctx_(ctx), key_(key), stream_(stream) {}

  bool acknowledge(std::string_view group, StreamId id) {
    if (!stream_.group(group)->acknowledge(id)) return false;
    acknowledged_[group].push_back(id);
    return true;
  }

  void drop_references(StreamId id) {
    for (const auto& [name, group] : stream_.groups()) acknowledge(name, id);
  }

  int erase(StreamId id, References references) {
    if (references == References::Spare && stream_.is_needed(id)) return kStillNeeded;
    if (references == References::Delete) drop_references(id);
    if (!stream_.erase(id)) return kNotFound;
    erased_.push_back(id);
    return kRemoved;
  }

  void replicate() const {
    for (const auto& [group, ids] : acknowledged_) replicate_ids({"XACK", key_, group}, ids);
    replicate_ids({"XDEL", key_}, erased_);
  }

  /// Ends XDELEX or XACKDEL.
  Status finish() const {
    replicate();
    if (!erased_.empty()) return ctx_.changed("xdel", key_);
    return acknowledged_.empty() ? Status{} : ctx_.changed_quietly();
  }

 private:
  void replicate_ids(std::initializer_list<std::string_view> command,
                     std::span<const StreamId> ids) const {
    constexpr size_t kIdsInOneEffect = 1000;
    for (size_t at = 0; at < ids.size(); at += kIdsInOneEffect) {
      std::vector<std::string> texts;
      for (const StreamId id : ids.subspan(at, std::min(kIdsInOneEffect, ids.size() - at))) {
        texts.push_back(id.text());
      }
      std::vector<std::string_view> effect{command};
      effect.insert(effect.end(), texts.begin(), texts.end());
      ctx_.replicate_as(effect);
    }
  }

  Context& ctx_;
  const std::string_view key_;
  Stream& stream_;
  std::map<std::string_view, std::vector<StreamId>> acknowledged_;
  std::vector<StreamId> erased_;
};

struct RemovalRequest {
  References references = References::Keep;
  Args ids;

  static Result<RemovalRequest> parse(Args words) {
    std::optional<References> references;
    Args ids;
    for (Options options{words}; options.more();) {
      if (options.take("ids", 1)) {
        const size_t count = TRY(parse_integer(options.next(), 1, INT64_MAX,
                                               "ERR Number of IDs must be a positive integer"));
        if (count > options.rest().size()) {
          return fail("ERR The `numids` parameter must match the number of arguments");
        }
        ids = options.rest().first(count);
        options = Options{options.rest().subspan(count)};
      } else if (references || !(references = take_references(options))) {
        return syntax_error();
      }
    }
    if (ids.empty()) return fail("ERR IDS option is required");
    return RemovalRequest{references.value_or(References::Keep), ids};
  }

  Status reply_none_found(Context& ctx) const {
    ctx.reply.array(ids.size());
    for (size_t i = 0; i < ids.size(); ++i) ctx.reply.integer(kNotFound);
    return {};
  }
};

Status xdelex(Context& ctx, Args args) {
  Stream* stream = TRY(ctx.db.edit<Stream>(args[1]));
  const auto request = TRY(RemovalRequest::parse(args.subspan(2)));
  if (stream == nullptr) return request.reply_none_found(ctx);
  const auto ids = TRY(parse_stream_ids(request.ids));
  Removal removal{ctx, args[1], *stream};
  ctx.reply.array(ids.size());
  for (const StreamId id : ids) ctx.reply.integer(removal.erase(id, request.references));
  return removal.finish();
}

Status xackdel(Context& ctx, Args args) {
  Stream* stream = TRY(ctx.db.edit<Stream>(args[1]));
  const auto request = TRY(RemovalRequest::parse(args.subspan(3)));
  if (stream == nullptr || !stream->group(args[2])) return request.reply_none_found(ctx);
  const auto ids = TRY(parse_stream_ids(request.ids));
  Removal removal{ctx, args[1], *stream};
  ctx.reply.array(ids.size());
  for (const StreamId id : ids) {
    // An entry that was pending counts as removed, even if it had gone already.
    const bool was_pending = removal.acknowledge(args[2], id);
    ctx.reply.integer(was_pending ? std::max(removal.erase(id, request.references), kRemoved)
                                  : kNotFound);
  }
  return removal.finish();
}

bool are_the_oldest(const Stream& stream, std::span<const StreamId> ids) {
  size_t seen = 0;
  stream.ascend({}, ids.back(), [&](StreamId, Args) { return ++seen <= ids.size(); });
  return seen == ids.size();
}

}  // namespace

std::optional<References> take_references(Options& options) {
  if (options.take("keepref")) return References::Keep;
  if (options.take("delref")) return References::Delete;
  if (options.take("acked")) return References::Spare;
  return std::nullopt;
}

size_t trim_with_references(Context& ctx, std::string_view key, Stream& stream,
                            const StreamTrim& trim, References references) {
  const std::vector<StreamId> ids = stream.choose(trim, references == References::Spare);
  if (ids.empty()) return 0;
  Removal removal{ctx, key, stream};
  if (are_the_oldest(stream, ids)) {
    for (const StreamId id : ids) removal.drop_references(id);
    stream.trim({.max_length = stream.length() - ids.size()});
    removal.replicate();
    ctx.replicate_as({"XTRIM", key, "MAXLEN", NumberText{stream.length()}});
    return ids.size();
  }
  const Stream::History history = stream.history();
  for (const StreamId id : ids) removal.erase(id, References::Keep);
  removal.replicate();
  // Unlike XDEL, a trim leaves the highest deleted id alone.
  if (ctx.has_level(topology::FeatureLevel::Redis8)) {
    stream.set_history(history);
    ctx.replicate_as({"PICKET", "PIECE", key, "HISTORY", history.last_id.text(),
                      history.max_deleted_id.text(), NumberText{history.entries_added}});
  }
  return ids.size();
}

void add_stream_removal_commands(Registry& registry) {
  registry.add({{"xackdel", xackdel}, {"xdelex", xdelex}});
}

}  // namespace picket::node
