#include "node/engine/changes.hpp"

namespace picket::node {

void Changes::signal(int db, uint32_t event_class, std::string_view event, std::string_view key) {
  ++count_;
  told_.watches.on_changed(db, key);
  told_.waiters.on_changed(db, key);
  if (keyspace_.usage.counts_changes_only()) [[unlikely]] {
    const Dataset* data = keyspace_.db(db).dataset();
    const Entry* entry = data != nullptr ? data->find(Key::of(key)) : nullptr;
    if (entry != nullptr) entry->set_usage(keyspace_.usage.fresh());
  }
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

void Changes::notify_fields(int db, std::string_view event, std::string_view key, Args fields) {
  const uint32_t wanted = settings_.notify_keyspace_events;
  if (!(wanted & notify::kFields) || !(wanted & notify::kHash) || keyspace_.db(db).hides(key))
    return;
  const auto publish = [&](std::string_view family, std::string_view name, std::string_view text) {
    told_.channels.deliver(ChannelKind::Channel,
                           fmt::format("__subkey{}@{}__:{}", family, db, name), text);
  };
  std::string list;
  for (const std::string_view field : fields) {
    list += fmt::format("{}{}:{}", list.empty() ? "" : ",", field.size(), field);
  }
  if (wanted & notify::kFieldsByKey) publish("space", key, fmt::format("{}|{}", event, list));
  if (wanted & notify::kFieldsByEvent) {
    publish("event", event, fmt::format("{}:{}|{}", key.size(), key, list));
  }
  // A line end parts the key from the field.
  if ((wanted & notify::kEachField) && key.find('\n') == std::string_view::npos) {
    for (const std::string_view field : fields) {
      publish("spaceitem", fmt::format("{}\n{}", key, field), event);
    }
  }
  if (wanted & notify::kFieldsByEventAndKey) {
    publish("spaceevent", fmt::format("{}|{}", event, key), list);
  }
}

void Changes::replace_databases(FunctionRef<void()> replace) {
  std::array<const Dataset*, kDatabaseCount> before{};
  for (int db = 0; db < kDatabaseCount; ++db) before[db] = keyspace_.db(db).dataset();
  const auto were_present = told_.watches.present_keys();
  replace();
  ++count_;
  for (int db = 0; db < kDatabaseCount; ++db) {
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
  notify_fields(db, "hexpired", key, fields);
  if (emptied) notify(db, notify::kGeneric, "del", key);
}

}  // namespace picket::node
