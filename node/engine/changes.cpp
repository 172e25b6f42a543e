#include "node/engine/changes.hpp"

namespace picket::node {

void Changes::signal(int db, uint32_t event_class, std::string_view event, std::string_view key) {
  ++count_;
  told_.watches.on_changed(db, key);
  told_.waiters.on_changed(db, key);
  if (units_.is_replica() && keyspace_.expiry == Expiry::Remove && on_own_write) [[unlikely]]
    on_own_write(db, key);
  if (observer != nullptr) {
    const bool by_itself = (event_class & (notify::kExpired | notify::kEvicted)) != 0;
    observer->on_key_changed(by_itself ? nullptr : units_.session(), db, key);
  }
  if (settings_.notify_keyspace_events != 0 && !event.empty()) notify(db, event_class, event, key);
}

void Changes::notify(int db, uint32_t event_class, std::string_view event, std::string_view key) {
  const uint32_t wanted = settings_.notify_keyspace_events;
  if ((wanted & event_class) == 0 || keyspace_.db(db).hides(key)) return;
  if (wanted & notify::kKeyspace) {
    told_.channels.deliver(ChannelKind::Channel, fmt::format("__keyspace@{}__:{}", db, key), event);
  }
  if (wanted & notify::kKeyevent) {
    told_.channels.deliver(ChannelKind::Channel, fmt::format("__keyevent@{}__:{}", db, event), key);
  }
}

void Changes::replace_databases(FunctionRef<void()> replace) {
  std::array<const Dataset*, kDatabaseCount> before{};
  for (int db = 0; db < keyspace_.databases_in_use(); ++db) before[db] = keyspace_.db(db).dataset();
  const auto were_present = told_.watches.present_keys();
  replace();
  ++count_;
  for (int db = 0; db < keyspace_.databases_in_use(); ++db) {
    if (before[db] != keyspace_.db(db).dataset()) told_.waiters.on_replaced(db);
  }
  for (const auto& keys : {were_present, told_.watches.present_keys()}) {
    for (const auto& [db, key] : keys) {
      if (before[db] != keyspace_.db(db).dataset()) told_.watches.on_changed(db, key);
    }
  }
  if (observer != nullptr) observer->on_flushed();
}

void Changes::on_created(int db, std::string_view key) { notify(db, notify::kNew, "new", key); }

void Changes::on_missed(int db, std::string_view key) {
  notify(db, notify::kKeyMiss, "keymiss", key);
}

void Changes::on_expired(int db, std::string_view key) {
  const std::array<std::string_view, 2> effect{"DEL", key};
  told_.stream.append_expiry(db, effect);
  signal(db, notify::kExpired, "expired", key);
}

void Changes::on_fields_expired(int db, std::string_view key, Args fields, bool emptied) {
  std::vector<std::string_view> effect{"HDEL", key};
  effect.insert(effect.end(), fields.begin(), fields.end());
  told_.stream.append_expiry(db, effect);
  signal(db, notify::kHash, "hexpired", key);
  if (emptied) notify(db, notify::kGeneric, "del", key);
}

}  // namespace picket::node
