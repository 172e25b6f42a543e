#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "common/base/time.hpp"
#include "node/store/types/stream_id.hpp"

namespace picket::node {

class Journal;

struct Consumer {
  static constexpr UnixMillis kNeverActive = -1;

  /// Views its key in ConsumerGroup::consumers().
  std::string_view name;
  /// Its last attempt to read or claim, and its last that got something.
  UnixMillis seen_at = 0;
  UnixMillis active_at = kNeverActive;
  /// Only ConsumerGroup changes this.
  std::set<StreamId> pending;
};

/// An entry that was delivered and not yet acknowledged. The entry itself may have been deleted.
struct Delivery {
  /// XNACK has taken it from its consumer, for anyone to claim.
  [[nodiscard]] bool is_released() const { return owner == nullptr; }
  /// These two are as Redis shows them.
  [[nodiscard]] std::string_view owner_name() const { return is_released() ? "" : owner->name; }
  [[nodiscard]] UnixMillis shown_time() const { return is_released() ? 0 : time; }

  Consumer* owner = nullptr;
  /// For a released entry, only its place in the order of release.
  UnixMillis time = 0;
  uint64_t count = 1;
};

/// A position in a stream, shared by consumers, and what they have yet to acknowledge.
/// Invariant: an id is in pending() exactly when it is in one consumer's `pending` or in
/// released().
class ConsumerGroup {
 public:
  using Consumers = std::map<std::string, Consumer, std::less<>>;
  using Deliveries = std::map<StreamId, Delivery>;
  /// Pending ids by their Delivery::time.
  using Queue = std::set<std::pair<UnixMillis, StreamId>>;

  ConsumerGroup() = default;
  ConsumerGroup(const ConsumerGroup& other);
  ConsumerGroup& operator=(const ConsumerGroup&) = delete;

  [[nodiscard]] const Consumers& consumers() const { return consumers_; }
  [[nodiscard]] const Deliveries& pending() const { return pending_; }
  [[nodiscard]] const Queue& released() const { return released_; }
  /// The entries that have an owner. Only a group that is asked for this keeps it.
  const Queue& owned_by_time();

  /// Null if there is none.
  Consumer* consumer(std::string_view name);
  /// Null if the name is taken.
  Consumer* add_consumer(std::string_view name, UnixMillis now);
  /// Its pending entries go with it.
  void remove_consumer(Consumer& consumer);

  /// Makes `id` pending for `delivery.owner`, if any, taking it from any other consumer.
  void deliver(StreamId id, const Delivery& delivery);
  /// Makes `id` pending for nobody, as the last of the released entries.
  void release(StreamId id, uint64_t count);
  /// Returns whether `id` was pending.
  bool acknowledge(StreamId id);

  /// Has the running command's changes to the group noted in its stream's journal.
  void record_in(Journal& journal);

  StreamId last_delivered;
  /// How many entries were ever added up to `last_delivered`, if that is known.
  std::optional<int64_t> entries_read;

 private:
  /// Null if no queue is kept for it.
  Queue* queue_of(const Delivery& delivery);

  // For the journal, if there is one. Call them before the change.
  void note_delivery(StreamId id);
  void note_consumer(std::string_view name, Consumers::node_type removed);

  Consumers consumers_;
  Deliveries pending_;
  Queue released_;
  std::optional<Queue> owned_by_time_;
};

}  // namespace picket::node
