#include "node/store/types/consumer_group.hpp"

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
  place->second.name = place->first;
  place->second.seen_at = now;
  return &place->second;
}

void ConsumerGroup::remove_consumer(Consumer& consumer) {
  while (!consumer.pending.empty()) acknowledge(*consumer.pending.begin());
  consumers_.erase(consumers_.find(consumer.name));
}

void ConsumerGroup::deliver(StreamId id, const Delivery& delivery) {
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

}  // namespace picket::node
