#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "node/store/object.hpp"
#include "node/store/types/consumer_group.hpp"
#include "node/store/types/producers.hpp"
#include "node/store/types/stream_block.hpp"

namespace picket::node {

/// When a stream starts a new block: `stream-node-max-entries` and `-bytes`. 0 is no limit.
struct StreamBlockLimits {
  size_t entries = 100;
  size_t bytes = 4096;
};

/// Which of the oldest entries Stream::trim() removes: those beyond `max_length` or below `min_id`.
struct StreamTrim {
  size_t max_length = SIZE_MAX;
  StreamId min_id;
  /// Stop at the first block that would be split, or that would take the total past `limit`.
  bool whole_blocks = false;
  size_t limit = SIZE_MAX;
};

/// An append-only log of entries in the order of their ids, and its consumer groups.
/// Invariant: no block is empty, and no entry's id is above history().last_id.
///
/// An id is a cursor that no change invalidates: to resume a walk, ascend() from its next().
class Stream final : public ObjectOf<Stream, Type::Stream> {
 public:
  using Groups = std::map<std::string, ConsumerGroup, std::less<>>;

  /// What the stream remembers of entries that it may no longer have.
  struct History {
    StreamId last_id;
    StreamId max_deleted_id;
    uint64_t entries_added = 0;
  };

  [[nodiscard]] size_t length() const { return length_; }
  [[nodiscard]] size_t block_count() const { return blocks_.size(); }
  [[nodiscard]] const History& history() const { return history_; }
  /// The ids of the oldest and newest entries; 0-0 if there are none.
  [[nodiscard]] StreamId first_id() const;
  [[nodiscard]] StreamId newest_id() const;
  [[nodiscard]] bool contains(StreamId id) const;

  /// Visit the entries from `first` to `last`, both included. `visit` must not change the entries.
  void ascend(StreamId first, StreamId last, VisitStreamEntry visit) const;
  void descend(StreamId first, StreamId last, VisitStreamEntry visit) const;

  /// `id` must be above history().last_id, and `fields` one or more pairs of field and value.
  void append(StreamId id, Args fields, StreamBlockLimits limits = {});
  bool erase(StreamId id);
  /// Returns how many entries it removed.
  size_t trim(const StreamTrim& trim);
  /// The entries that `trim` would remove if it split blocks. With `only_done`, it passes over
  /// those that are needed.
  [[nodiscard]] std::vector<StreamId> choose(const StreamTrim& trim, bool only_done) const;
  /// `history.last_id` must not be below newest_id().
  void set_history(const History& history);

  [[nodiscard]] const Groups& groups() const { return groups_; }
  /// Null if there is none.
  [[nodiscard]] const ConsumerGroup* group(std::string_view name) const;
  ConsumerGroup* group(std::string_view name);
  /// Null if the name is taken.
  ConsumerGroup* add_group(std::string_view name);
  bool remove_group(std::string_view name);

  /// Whether some group has yet to read `id`, or to acknowledge it.
  [[nodiscard]] bool is_needed(StreamId id) const;

  [[nodiscard]] const Producers& producers() const { return producers_; }
  Producers& producers();
  /// Whether it has released entries or has used its producers, for which older forms have no
  /// place.
  [[nodiscard]] bool has_redis8_state() const;

  /// Moves a group past the entry `id`, the first after its position.
  void advance(ConsumerGroup& group, StreamId id) const;
  /// How many entries were added after the group's position, unless deletions hide that.
  [[nodiscard]] std::optional<int64_t> lag(const ConsumerGroup& group) const;
  /// How many entries were ever added up to `id`. Known only at either end of the stream.
  [[nodiscard]] std::optional<int64_t> entries_added_until(StreamId id) const;

  [[nodiscard]] std::string_view encoding() const override { return "stream"; }
  /// Entries, consumers, pending entries and requests.
  [[nodiscard]] size_t size() const override;
  [[nodiscard]] bool vanishes_when_empty() const override { return false; }
  [[nodiscard]] size_t memory_usage() const override;
  [[nodiscard]] std::unique_ptr<Object> clone() const override;
  [[nodiscard]] bool keeps_journal() const override { return size() > kQuickToCopy; }

 private:
  /// By the id that each started with.
  using Blocks = std::map<StreamId, StreamBlock>;
  static constexpr size_t kQuickToCopy = 16;

  // For the journal, if there is one. Call them before the change.
  void note_totals();
  void note_block(StreamId id);
  void note_group(std::string_view name, Groups::node_type removed);

  /// Runs `change` on a block, keeps the totals right and drops the block if that emptied it.
  void change_block(Blocks::iterator block, FunctionRef<void(StreamBlock&)> change);
  void drop_block(Blocks::iterator block);
  [[nodiscard]] bool has_gaps_from(StreamId id) const;

  Blocks blocks_;
  Groups groups_;
  Producers producers_;
  History history_;
  size_t length_ = 0;
  size_t block_bytes_ = 0;
};

}  // namespace picket::node
