#include "node/store/types/consumer_group.hpp"

namespace picket::node {

ConsumerGroup::ConsumerGroup(const ConsumerGroup& other)
    : last_delivered(other.last_delivered), entries_read(other.entries_read) {
  for (const auto& [name, original] : other.consumers_) {
    add_consumer(name, original.seen_at)->active_at = original.active_at;
  }
  for (const auto& [id, delivery] : other.pending_) {
    deliver(id, {consumer(delivery.owner->name), delivery.time, delivery.count});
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
  for (const StreamId id : consumer.pending) pending_.erase(id);
  consumers_.erase(consumers_.find(consumer.name));
}

void ConsumerGroup::deliver(StreamId id, const Delivery& delivery) {
  // The hints make the usual case, a new highest id, take constant time.
  Delivery& stored = pending_.try_emplace(pending_.end(), id)->second;
  if (stored.owner != delivery.owner) {
    if (stored.owner != nullptr) stored.owner->pending.erase(id);
    delivery.owner->pending.insert(delivery.owner->pending.end(), id);
  }
  stored = delivery;
}

bool ConsumerGroup::acknowledge(StreamId id) {
  const auto found = pending_.find(id);
  if (found == pending_.end()) return false;
  found->second.owner->pending.erase(id);
  pending_.erase(found);
  return true;
}

}  // namespace picket::node
