#include "node/commands/streams/common.hpp"

#include <algorithm>

#include "node/engine/reply_limit.hpp"

namespace picket::node {
namespace {

bool is_exclusive(std::string_view text) { return text.size() > 1 && text.front() == '('; }

Result<StreamId> parse_range_end(std::string_view text) {
  if (!is_exclusive(text)) return parse_id_or_extreme(text, UINT64_MAX);
  if (const auto id = TRY(parse_stream_id(text.substr(1), UINT64_MAX)).previous()) return *id;
  return fail("ERR invalid end ID for the interval");
}

}  // namespace

Error invalid_stream_id() {
  return fail("ERR Invalid stream ID specified as stream command argument");
}

Error no_key_or_group(std::string_view key, std::string_view group, std::string_view suffix) {
  return fail("NOGROUP No such key '{}' or consumer group '{}'{}", key, group, suffix);
}

Error no_such_group(std::string_view key, std::string_view group) {
  return fail("NOGROUP No such consumer group '{}' for key name '{}'", group, key);
}

Result<StreamId> parse_stream_id(std::string_view text, uint64_t sequence) {
  const size_t dash = text.find('-');
  const auto first = to_lenient_unsigned(text.substr(0, dash));
  const auto second =
      dash == std::string_view::npos ? sequence : to_lenient_unsigned(text.substr(dash + 1));
  if (!first || !second) return invalid_stream_id();
  return StreamId{*first, *second};
}

Result<StreamId> parse_id_or_extreme(std::string_view text, uint64_t sequence) {
  if (text == "-") return StreamId{};
  if (text == "+") return StreamId::max();
  return parse_stream_id(text, sequence);
}

Result<std::vector<StreamId>> parse_stream_ids(Args words) {
  std::vector<StreamId> ids;
  for (const std::string_view word : words) ids.push_back(TRY(parse_stream_id(word)));
  return ids;
}

Result<StreamId> parse_range_start(std::string_view text) {
  if (!is_exclusive(text)) return parse_id_or_extreme(text);
  if (const auto id = TRY(parse_stream_id(text.substr(1))).next()) return *id;
  return fail("ERR invalid start ID for the interval");
}

Result<StreamRange> StreamRange::parse(std::string_view start, std::string_view end) {
  const StreamId first = TRY(parse_range_start(start));
  return StreamRange{first, TRY(parse_range_end(end))};
}

void reply_stream_entry(resp::Writer& reply, StreamId id, Args fields,
                        std::span<const int64_t> extras) {
  if (is_too_long(reply)) return;
  reply.array(2 + extras.size());
  reply.bulk(id.text());
  reply.bulks(fields);
  for (const int64_t number : extras) reply.integer(number);
}

bool reply_stream_entry(resp::Writer& reply, const Stream& stream, StreamId id,
                        std::span<const int64_t> extras) {
  bool found = false;
  stream.ascend(id, id, [&](StreamId, Args fields) {
    reply_stream_entry(reply, id, fields, extras);
    return found = true;
  });
  return found;
}

void reply_stream_range(resp::Writer& reply, const Stream& stream, StreamRange range, size_t limit,
                        bool reverse) {
  const size_t mark = reply.mark();
  size_t count = 0;
  const auto write = [&](StreamId id, Args fields) {
    reply_stream_entry(reply, id, fields);
    return ++count < limit;
  };
  reverse ? stream.descend(range.first, range.last, write)
          : stream.ascend(range.first, range.last, write);
  reply.array_at(mark, count);
}

Result<GroupEdit> GroupEdit::open(Context& ctx, std::string_view key, std::string_view name,
                                  std::string_view suffix) {
  Stream* stream = TRY(ctx.db.edit<Stream>(key));
  if (stream == nullptr || !stream->group(name)) return no_key_or_group(key, name, suffix);
  return GroupEdit{ctx, key, name, *stream};
}

Consumer& GroupEdit::attend(std::string_view consumer) {
  Consumer* found = group.consumer(consumer);
  if (found == nullptr) {
    found = group.add_consumer(consumer, ctx_.now());
    record({"XGROUP", "CREATECONSUMER", key_, name_, consumer});
    ctx_.notify(notify::kStream, "xgroup-createconsumer", key_);
  }
  found->seen_at = ctx_.now();
  return *found;
}

void GroupEdit::deliver(std::span<const StreamId> ids, const Delivery& delivery) {
  constexpr size_t kIdsInOneEffect = 1000;
  const NumberText time{delivery.time};
  const NumberText count{delivery.count};
  for (size_t at = 0; at < ids.size(); at += kIdsInOneEffect) {
    std::vector<std::string> texts;
    for (const StreamId id : ids.subspan(at, std::min(kIdsInOneEffect, ids.size() - at))) {
      group.deliver(id, delivery);
      texts.push_back(id.text());
    }
    std::vector<std::string_view> effect{"XCLAIM", key_, name_, delivery.owner->name, "0"};
    effect.insert(effect.end(), texts.begin(), texts.end());
    effect.insert(effect.end(), {"TIME", time, "RETRYCOUNT", count, "FORCE", "JUSTID"});
    record(effect);
  }
}

void GroupEdit::forget(StreamId id) {
  if (group.acknowledge(id)) record({"XACK", key_, name_, id.text()});
}

void GroupEdit::position_changed() {
  record({"XGROUP", "SETID", key_, name_, group.last_delivered.text(), "ENTRIESREAD",
          NumberText{group.entries_read.value_or(-1)}});
}

void GroupEdit::record(Args effect) {
  ctx_.replicate_as(effect);
  ctx_.changed_quietly();
}

}  // namespace picket::node
