#include "node/engine/changes.hpp"

#include "node/engine/draft.hpp"

namespace picket::node {

void Changes::signal(int db, uint32_t event_class, std::string_view event, std::string_view key) {
  if (draft != nullptr) [[unlikely]] {
    return draft->announcements.push_back(
        {Announcement::Kind::Change, db, std::string{key}, event_class, std::string{event}});
  }
  ++count_;
  told_.watches.on_changed(db, key);
  told_.waiters.on_changed(db, key);
  if (units_.is_replica() && keyspace_.expiry == Expiry::Remove && on_own_write) [[unlikely]]
    on_own_write(db, key);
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
  if ((wanted & event_class) == 0) return;
  if (draft != nullptr) {
    return draft->announcements.push_back(
        {Announcement::Kind::Event, db, std::string{key}, event_class, std::string{event}});
  }
  if (keyspace_.db(db).hides(key)) return;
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
    announce({.kind = Announcement::Kind::Notice,
              .key = fmt::format("__subkey{}@{}__:{}", family, db, name),
              .text = std::string{text}});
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

int64_t Changes::publish(ChannelKind kind, std::string_view channel, std::string_view message) {
  Channels& channels = told_.channels;
  if (draft != nullptr) {
    using enum Announcement::Kind;
    announce({.kind = kind == ChannelKind::Channel ? Message : ShardMessage,
              .key = std::string{channel},
              .text = std::string{message}});
    return channels.count_receivers(kind, channel);
  }
  const int64_t receivers = channels.deliver(kind, channel, message);
  if (channels.forward) channels.forward(kind, channel, message);
  return receivers;
}

void Changes::announce(const Announcement& announcement) {
  if (draft != nullptr) return draft->announcements.push_back(announcement);
  const auto& [kind, db, key, event_class, text] = announcement;
  switch (kind) {
    using enum Announcement::Kind;
    case Change:
      return signal(db, event_class, text, key);
    case Event:
      return notify(db, event_class, text, key);
    case Notice:
      told_.channels.deliver(ChannelKind::Channel, key, text);
      return;
    case Message:
    case ShardMessage:
      publish(kind == Message ? ChannelKind::Channel : ChannelKind::ShardChannel, key, text);
      return;
    case Replaced:
      return told_.waiters.on_replaced(db);
    case Watched:
      return told_.watches.on_changed(db, key);
    case Flushed:
      ++count_;
      if (observer != nullptr) observer->on_flushed();
  }
}

void Changes::replace_databases(FunctionRef<void()> replace) {
  using enum Announcement::Kind;
  std::array<const Dataset*, kDatabaseCount> before{};
  for (int db = 0; db < keyspace_.databases_in_use(); ++db) before[db] = keyspace_.db(db).dataset();
  const auto were_present = told_.watches.present_keys();
  replace();
  for (int db = 0; db < keyspace_.databases_in_use(); ++db) {
    if (before[db] != keyspace_.db(db).dataset()) announce({Replaced, db});
  }
  for (const auto& keys : {were_present, told_.watches.present_keys()}) {
    for (const auto& [db, key] : keys) {
      if (before[db] != keyspace_.db(db).dataset()) announce({Watched, db, key});
    }
  }
  announce({Flushed});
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
