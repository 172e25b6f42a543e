#pragma once

#include <optional>
#include <string_view>

#include "node/commands/arguments.hpp"
#include "node/store/types/stream.hpp"

/// What the stream commands share: the forms of an id, and replies that hold entries.
namespace picket::node {

Error invalid_stream_id();
Error no_key_or_group(std::string_view key, std::string_view group, std::string_view suffix = {});
Error no_such_group(std::string_view key, std::string_view group);

/// "5-3", or "5" with `sequence` for the part left out.
Result<StreamId> parse_stream_id(std::string_view text, uint64_t sequence = 0);
/// The same, or "-" or "+" for the smallest or the largest id.
Result<StreamId> parse_id_or_extreme(std::string_view text, uint64_t sequence = 0);
Result<std::vector<StreamId>> parse_stream_ids(Args words);
/// The first id of a range; a "(" before it leaves it out.
Result<StreamId> parse_range_start(std::string_view text);

/// Both ends are included.
struct StreamRange {
  static Result<StreamRange> parse(std::string_view start, std::string_view end);

  StreamId first;
  StreamId last = StreamId::max();
};

/// `extras` follow the id and the fields.
void reply_stream_entry(resp::Writer& reply, StreamId id, Args fields,
                        std::span<const int64_t> extras = {});
/// Writes nothing, and returns false, if there is no such entry.
bool reply_stream_entry(resp::Writer& reply, const Stream& stream, StreamId id,
                        std::span<const int64_t> extras = {});
/// An array of the first `limit` entries in the range, or of the last if `reverse`. `limit` > 0.
void reply_stream_range(resp::Writer& reply, const Stream& stream, StreamRange range, size_t limit,
                        bool reverse = false);

/// A consumer group that a command is changing. Which entries a consumer gets depends on the clock,
/// so each change is replicated as one that names its outcome.
class GroupEdit {
 public:
  /// `suffix` ends the error for a key or a group that is missing.
  static Result<GroupEdit> open(Context& ctx, std::string_view key, std::string_view name,
                                std::string_view suffix = {});

  /// Finds or creates a consumer, and notes that it was seen.
  Consumer& attend(std::string_view consumer);
  /// Makes the entries, which must exist, pending.
  void deliver(std::span<const StreamId> ids, const Delivery& delivery);
  /// Drops a pending entry that is no longer in the stream.
  void forget(StreamId id);
  /// Call after changing the group's last_delivered or entries_read.
  void position_changed();

  Stream& stream;
  ConsumerGroup& group;

 private:
  GroupEdit(Context& ctx, std::string_view key, std::string_view name, Stream& edited)
      : stream(edited), group(*edited.group(name)), ctx_(ctx), key_(key), name_(name) {}

  void record(Args effect);
  void record(std::initializer_list<std::string_view> effect) {
    record({effect.begin(), effect.end()});
  }

  Context& ctx_;
  std::string_view key_;
  std::string_view name_;
};

/// One more delivery, short of a count that no command could name.
constexpr uint64_t one_more(uint64_t count) { return count < INT64_MAX ? count + 1 : count; }

}  // namespace picket::node
