// PICKET PIECE, which sets what no ordinary command can. Its writers are in node/migration and
// among the stream commands.
#include <algorithm>
#include <bit>

#include "node/commands/arguments.hpp"
#include "node/commands/streams/common.hpp"
#include "node/commands/transfer_commands.hpp"
#include "node/persist/rdb/value_reader.hpp"
#include "node/store/types/bloom.hpp"
#include "node/store/types/json/document.hpp"
#include "node/store/types/json/text.hpp"

namespace picket::node {
namespace {

Result<uint64_t> piece_number(std::string_view text, uint64_t most = UINT64_MAX) {
  const auto number = to_unsigned(text);
  if (!number || *number > most) return syntax_error();
  return *number;
}

// A piece of a stream makes the stream, the group and the consumer that it names, if need be.

Result<ConsumerGroup*> group_for_piece(Context& ctx, std::string_view key, std::string_view name) {
  Stream* stream = TRY(ctx.db.find_or_create<Stream>(key));
  ConsumerGroup* group = stream->group(name);
  return group != nullptr ? group : stream->add_group(name);
}

Consumer* consumer_for_piece(ConsumerGroup& group, std::string_view name) {
  Consumer* consumer = group.consumer(name);
  return consumer != nullptr ? consumer : group.add_consumer(name, 0);
}

/// last-id max-deleted-id entries-added
Status history_piece(Context& ctx, std::string_view key, Args words) {
  if (words.size() != 3) return syntax_error();
  Stream::History history;
  history.last_id = TRY(parse_stream_id(words[0]));
  history.max_deleted_id = TRY(parse_stream_id(words[1]));
  history.entries_added = TRY(piece_number(words[2]));
  Stream* stream = TRY(ctx.db.find_or_create<Stream>(key));
  if (history.last_id < stream->newest_id()) return invalid_stream_id();
  stream->set_history(history);
  return {};
}

/// group last-delivered [entries-read]
Status group_piece(Context& ctx, std::string_view key, Args words) {
  if (words.size() != 2 && words.size() != 3) return syntax_error();
  const StreamId position = TRY(parse_stream_id(words[1]));
  std::optional<int64_t> read;
  if (words.size() == 3) read = TRY(parse_integer(words[2]));
  ConsumerGroup* group = TRY(group_for_piece(ctx, key, words[0]));
  group->last_delivered = position;
  group->entries_read = read;
  return {};
}

/// group consumer seen-at active-at
Status consumer_piece(Context& ctx, std::string_view key, Args words) {
  if (words.size() != 4) return syntax_error();
  const UnixMillis seen_at = TRY(parse_integer(words[2]));
  const UnixMillis active_at = TRY(parse_integer(words[3]));
  ConsumerGroup* group = TRY(group_for_piece(ctx, key, words[0]));
  Consumer* consumer = consumer_for_piece(*group, words[1]);
  consumer->seen_at = seen_at;
  consumer->active_at = active_at;
  return {};
}

/// group id consumer time count
Status pending_piece(Context& ctx, std::string_view key, Args words) {
  if (words.size() != 5) return syntax_error();
  const StreamId id = TRY(parse_stream_id(words[1]));
  const UnixMillis time = TRY(parse_integer(words[3]));
  const uint64_t count = TRY(piece_number(words[4]));
  ConsumerGroup* group = TRY(group_for_piece(ctx, key, words[0]));
  group->deliver(id, {consumer_for_piece(*group, words[2]), time, count});
  return {};
}

/// group id place count
Status released_piece(Context& ctx, std::string_view key, Args words) {
  if (words.size() != 4) return syntax_error();
  const StreamId id = TRY(parse_stream_id(words[1]));
  const UnixMillis place = TRY(parse_integer(words[2], 0, INT64_MAX / 2));
  const uint64_t count = TRY(piece_number(words[3]));
  TRY(group_for_piece(ctx, key, words[0]))->deliver(id, {.time = place, .count = count});
  return {};
}

/// seconds requests added repeats
Status producers_piece(Context& ctx, std::string_view key, Args words) {
  if (words.size() != 4) return syntax_error();
  std::array<uint64_t, 4> numbers{};
  for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = TRY(piece_number(words[i]));
  const Producers::Limits limits{numbers[0], numbers[1]};
  if (!limits.valid()) return syntax_error();
  Producers& producers = TRY(ctx.db.find_or_create<Stream>(key))->producers();
  producers.limits = limits;
  producers.added = numbers[2];
  producers.repeats = numbers[3];
  return {};
}

/// id: the requests below it go.
Status forget_piece(Context& ctx, std::string_view key, Args words) {
  if (words.size() != 1) return syntax_error();
  const StreamId bound = TRY(parse_stream_id(words[0]));
  TRY(ctx.db.find_or_create<Stream>(key))->producers().forget_before(bound);
  return {};
}

/// expansion capacity error-rate hashes bytes: one more layer, empty. The first makes the filter.
Status layer_piece(Context& ctx, std::string_view key, Args words) {
  if (words.size() != 5) return syntax_error();
  const auto expansion = static_cast<uint32_t>(TRY(piece_number(words[0], UINT32_MAX)));
  Bloom::Layer layer;
  layer.capacity = TRY(piece_number(words[1]));
  layer.error_rate = std::bit_cast<double>(TRY(piece_number(words[2])));
  layer.hashes = static_cast<uint32_t>(TRY(piece_number(words[3], UINT32_MAX)));
  layer.bits.resize(TRY(piece_number(words[4], Bloom::kMaxLayerBytes)));
  if (Bloom* filter = TRY(ctx.db.edit<Bloom>(key))) return filter->append_layer(std::move(layer));
  std::vector<Bloom::Layer> layers;
  layers.push_back(std::move(layer));
  const auto filter = TRY(Bloom::restore(expansion, std::move(layers)));
  ctx.db.put(key, std::move(*filter));
  return {};
}

Result<std::pair<Bloom*, size_t>> layer_for_piece(Context& ctx, std::string_view key,
                                                  std::string_view index) {
  Bloom* filter = TRY(ctx.db.edit<Bloom>(key));
  if (filter == nullptr) return no_such_key();
  const size_t layer = TRY(piece_number(index, filter->layers().size() - 1));
  return std::pair{filter, layer};
}

/// layer offset bytes
Status bits_piece(Context& ctx, std::string_view key, Args words) {
  if (words.size() != 3) return syntax_error();
  const auto [filter, layer] = TRY(layer_for_piece(ctx, key, words[0]));
  return filter->set_bits(layer, TRY(piece_number(words[1])), words[2]);
}

/// layer item
Status mark_piece(Context& ctx, std::string_view key, Args words) {
  if (words.size() != 2) return syntax_error();
  const auto [filter, layer] = TRY(layer_for_piece(ctx, key, words[0]));
  filter->mark(layer, words[1]);
  return {};
}

/// layer count
Status items_piece(Context& ctx, std::string_view key, Args words) {
  if (words.size() != 2) return syntax_error();
  const auto [filter, layer] = TRY(layer_for_piece(ctx, key, words[0]));
  return filter->set_items(layer, TRY(piece_number(words[1])));
}

/// (depth name text)...: the next values of a document, in its order. The first makes the document.
Status json_piece(Context& ctx, std::string_view key, Args words) {
  if (words.size() % 3 != 0) return syntax_error();
  json::Document* document = TRY(ctx.db.edit<json::Document>(key));
  for (; !words.empty(); words = words.subspan(3)) {
    const size_t depth = TRY(piece_number(words[0], json::kMaxDepth));
    json::Value value = TRY(json::parse(words[2]));
    if ((document == nullptr) != (depth == 0)) return syntax_error();
    if (document == nullptr) {
      document = TRY(ctx.db.find_or_create<json::Document>(key, std::move(value)));
    } else {
      TRY(document->extend(depth, words[1], std::move(value)));
    }
  }
  return {};
}

/// bytes: the key holds a string of so many, which is a module's value in RDB, and becomes that.
Status load_piece(Context& ctx, std::string_view key, Args words) {
  const Entry* form = TRY(ctx.db.find_string(key));
  if (form == nullptr || words.size() != 1 || to_unsigned(words[0]) != form->string().size()) {
    return syntax_error();
  }
  rdb::Input in{form->string()};
  rdb::ValueReader reader{in, rdb::kSharedVersion, {}};
  Result<EntryPtr> value = reader.read(rdb::Tag::Module, key, kNever);
  if (!value) return fail("ERR Bad data format: {}", value.message());
  ctx.db.put(value.take());
  return {};
}

struct PieceKind {
  std::string_view name;
  Status (*apply)(Context& ctx, std::string_view key, Args words);
};

constexpr PieceKind kPieceKinds[] = {
    {"PENDING", pending_piece},     {"CONSUMER", consumer_piece}, {"GROUP", group_piece},
    {"HISTORY", history_piece},     {"LAYER", layer_piece},       {"BITS", bits_piece},
    {"MARK", mark_piece},           {"ITEMS", items_piece},       {"RELEASED", released_piece},
    {"PRODUCERS", producers_piece}, {"FORGET", forget_piece},     {"JSON", json_piece},
    {"LOAD", load_piece},
};

}  // namespace

Status apply_piece(Context& ctx, Args args) {
  // A mirror repeats what the stream commands write. From any client, a piece could reach a replica
  // whose release does not know it.
  const bool is_of_commands = args[3] == "HISTORY" || args[3] == "PRODUCERS" || args[3] == "FORGET";
  if (!ctx.is_replayed() && !(is_of_commands && ctx.has_level(topology::FeatureLevel::Redis8)))
    return fail("ERR PICKET PIECE is only for moves between shards");
  const auto* kind = std::ranges::find(kPieceKinds, args[3], &PieceKind::name);
  if (kind == std::end(kPieceKinds)) return syntax_error();
  TRY(kind->apply(ctx, args[2], args.subspan(4)));
  ctx.reply.ok();
  return ctx.changed_quietly();
}

}  // namespace picket::node
