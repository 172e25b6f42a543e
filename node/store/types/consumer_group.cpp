#include "node/store/types/consumer_group.hpp"

#include "node/store/journal.hpp"

namespace picket::node {

ConsumerGroup::ConsumerGroup(const ConsumerGroup& other)
    : last_delivered(other.last_delivered), entries_read(other.entries_read) {
  for (const auto& [name, original] : other.consumers_) {
    add_consumer(name, original.seen_at)->active_at = original.active_at;
  }
  for (const auto& [id, delivery] : other.pending_) {
    Consumer* owner = delivery.is_released() ? nullptr : consumer(delivery.owner->name);
    deliver(id, {owner, delivery.time, delivery.count});
  }
}

Consumer* ConsumerGroup::consumer(std::string_view name) {
  const auto found = consumers_.find(name);
  return found != consumers_.end() ? &found->second : nullptr;
}

Consumer* ConsumerGroup::add_consumer(std::string_view name, UnixMillis now) {
  const auto [place, added] = consumers_.try_emplace(std::string{name});
  if (!added) return nullptr;
  note_consumer(name, {});
  place->second.name = place->first;
  place->second.seen_at = now;
  return &place->second;
}

void ConsumerGroup::remove_consumer(Consumer& consumer) {
  while (!consumer.pending.empty()) acknowledge(*consumer.pending.begin());
  const std::string name{consumer.name};
  note_consumer(name, consumers_.extract(name));
}

void ConsumerGroup::deliver(StreamId id, const Delivery& delivery) {
  note_delivery(id);
  // The hints make the usual case, a new highest id, take constant time.
  const size_t before = pending_.size();
  Delivery& stored = pending_.try_emplace(pending_.end(), id)->second;
  if (Queue* old = pending_.size() == before ? queue_of(stored) : nullptr) {
    old->erase({stored.time, id});
  }
  if (stored.owner != delivery.owner) {
    if (!stored.is_released()) stored.owner->pending.erase(id);
    if (!delivery.is_released()) delivery.owner->pending.insert(delivery.owner->pending.end(), id);
  }
  stored = delivery;
  if (Queue* queue = queue_of(stored)) queue->emplace_hint(queue->end(), stored.time, id);
}

void ConsumerGroup::release(StreamId id, uint64_t count) {
  deliver(id, {.time = released_.empty() ? 0 : released_.rbegin()->first + 1, .count = count});
}

bool ConsumerGroup::acknowledge(StreamId id) {
  const auto found = pending_.find(id);
  if (found == pending_.end()) return false;
  note_delivery(id);
  const Delivery& delivery = found->second;
  if (!delivery.is_released()) delivery.owner->pending.erase(id);
  if (Queue* queue = queue_of(delivery)) queue->erase({delivery.time, id});
  pending_.erase(found);
  return true;
}

const ConsumerGroup::Queue& ConsumerGroup::owned_by_time() {
  if (owned_by_time_) return *owned_by_time_;
  Queue& queue = owned_by_time_.emplace();
  for (const auto& [id, delivery] : pending_) {
    if (!delivery.is_released()) queue.emplace_hint(queue.end(), delivery.time, id);
  }
  return queue;
}

ConsumerGroup::Queue* ConsumerGroup::queue_of(const Delivery& delivery) {
  if (delivery.is_released()) return &released_;
  return owned_by_time_ ? &*owned_by_time_ : nullptr;
}

// A journal keeps removed groups and consumers at their addresses, so its flips can point to them.

void ConsumerGroup::record_in(Journal& journal) {
  if (Journal::of(this) != nullptr) return;
  journal.cover(this);
  std::vector<std::tuple<Consumer*, UnixMillis, UnixMillis>> times;
  for (auto& [name, one] : consumers_) times.emplace_back(&one, one.seen_at, one.active_at);
  journal.add<Object>([this, times, id = last_delivered, read = entries_read](Object&) mutable {
    std::swap(last_delivered, id);
    std::swap(entries_read, read);
    for (auto& [one, seen_at, active_at] : times) {
      std::swap(one->seen_at, seen_at);
      std::swap(one->active_at, active_at);
    }
  });
}

void ConsumerGroup::note_delivery(StreamId id) {
  Journal* journal = Journal::of(this);
  if (journal == nullptr) return;
  const auto read = [this, id] {
    const auto found = pending_.find(id);
    return found != pending_.end() ? std::optional{found->second} : std::nullopt;
  };
  journal->add<Object>([this, id, read, other = read()](Object&) mutable {
    const std::optional<Delivery> next = std::exchange(other, read());
    next ? deliver(id, *next) : void(acknowledge(id));
  });
}

void ConsumerGroup::note_consumer(std::string_view name, Consumers::node_type removed) {
  if (Journal* journal = Journal::of(this)) {
    journal->add_element<Object>([this](Object&) -> Consumers& { return consumers_; },
                                 std::string{name}, std::move(removed));
  }
}

}  // namespace picket::node
