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
  Consumer* owner = nullptr;
  UnixMillis time = 0;
  uint64_t count = 1;
};

/// A position in a stream, shared by consumers, and what they have yet to acknowledge.
/// Invariant: an id is in pending() exactly when it is in its owner's `pending`, and in no other's.
class ConsumerGroup {
 public:
  using Consumers = std::map<std::string, Consumer, std::less<>>;
  using Deliveries = std::map<StreamId, Delivery>;

  ConsumerGroup() = default;
  ConsumerGroup(const ConsumerGroup& other);
  ConsumerGroup& operator=(const ConsumerGroup&) = delete;

  [[nodiscard]] const Consumers& consumers() const { return consumers_; }
  [[nodiscard]] const Deliveries& pending() const { return pending_; }

  /// Null if there is none.
  Consumer* consumer(std::string_view name);
  /// Null if the name is taken.
  Consumer* add_consumer(std::string_view name, UnixMillis now);
  /// Its pending entries go with it.
  void remove_consumer(Consumer& consumer);

  /// Makes `id` pending for `delivery.owner`, taking it from any other consumer.
  void deliver(StreamId id, const Delivery& delivery);
  /// Returns whether `id` was pending.
  bool acknowledge(StreamId id);

  /// Has the running command's changes to the group noted in its stream's journal.
  void record_in(Journal& journal);

  StreamId last_delivered;
  /// How many entries were ever added up to `last_delivered`, if that is known.
  std::optional<int64_t> entries_read;

 private:
  // For the journal, if there is one. Call them before the change.
  void note_delivery(StreamId id);
  void note_consumer(std::string_view name, Consumers::node_type removed);

  Consumers consumers_;
  Deliveries pending_;
};

}  // namespace picket::node
