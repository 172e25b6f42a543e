#include "node/store/database.hpp"

#include <algorithm>

#include "node/store/keyspace.hpp"
#include "node/store/slabs.hpp"
#include "node/store/types/hash.hpp"
#include "node/store/undo.hpp"

namespace picket::node {

Error wrong_type() {
  return fail("WRONGTYPE Operation against a key holding the wrong kind of value");
}

const Entry* Database::find(std::string_view key) {
  const Entry* entry = peek(key);
  if (entry != nullptr) {
    keyspace_.stats.hits += keyspace_.counts_hits;
    touch(*entry);
  } else if (keyspace_.counts_hits) {
    ++keyspace_.stats.misses;
    if (keyspace_.observer_ != nullptr) keyspace_.observer_->on_missed(index_, key);
  }
  return entry;
}

const Dataset& Database::all() {
  static const auto empty = std::make_unique<const Dataset>();
  keyspace_.depend_on(Keyspace::kEverything);
  return data_ ? *data_ : *empty;
}

bool Database::is_expired(const Entry& entry) const {
  if (entry.deadline() < keyspace_.now_) return keyspace_.expiry != Expiry::Ignore;
  // Where fields are removed, the key goes with the last. Where they are hidden, so must it be.
  return keyspace_.expiry == Expiry::Hide && entry.type() == Type::Hash &&
         entry.as<Hash>().is_all_expired(keyspace_.now_);
}

void Database::hide(const SlotMask& slots) {
  hidden_ = slots.any() ? std::make_unique<const SlotMask>(slots) : nullptr;
}

size_t Database::size() {
  const Dataset& data = all();
  if (!hidden_) return data.size();
  size_t visible = 0;
  for (size_t slot = 0; slot < kSlotCount; ++slot) {
    if (!hides(slot)) visible += data.slot(slot).size();
  }
  return visible;
}

Cursor Database::scan(Cursor cursor, Dataset::Visit visit) {
  if (!hidden_) return all().scan(cursor, visit);
  const size_t slot = next_visible(slot_in(cursor));
  if (slot >= kSlotCount) return 0;
  return all().scan(slot == slot_in(cursor) ? cursor : cursor_at(slot), visit);
}

const Entry* Database::pick(Random& random) {
  constexpr int kEvenAttempts = 16;
  for (int attempt = 0; attempt < kEvenAttempts; ++attempt) {
    const Entry* entry = all().pick(random);
    if (entry == nullptr || !hides(entry->key())) return entry;
  }
  size_t slot = next_visible(random.below(kSlotCount));
  if (slot == kSlotCount) slot = next_visible(0);
  return slot == kSlotCount ? nullptr : all().slot(slot).pick(random);
}

size_t Database::next_visible(size_t slot) {
  const Dataset& data = all();
  for (slot = data.next_occupied(slot); slot < kSlotCount && hides(slot);) {
    slot = data.next_occupied(slot + 1);
  }
  return slot;
}

void Database::set(std::string_view key, std::string_view string, UnixMillis deadline) {
  const Key located = locate(key);
  store(located, live(located), string, deadline);
}

void Database::update(std::string_view key, const Entry* found, std::string_view string) {
  store(locate(key), const_cast<Entry*>(found), string, found ? found->deadline() : kNever);
}

void Database::put(EntryPtr entry) {
  const Key located = Key::of(entry->key());
  store(located, live(located), std::move(entry));
}

void Database::set_deadline(std::string_view key, UnixMillis deadline) {
  const Key located = locate(key);
  Entry* entry = stored(located);
  INVARIANT(entry != nullptr);
  entry = &before_change(located, *entry, /*only_deadline=*/true);
  if (entry->has_deadline() && deadline != kNever) return entry->change_deadline(deadline);
  EntryPtr successor = entry->move_to(key, deadline);
  successor->set_stamp(keyspace_.stamp_);
  data_->replace(located, *entry, std::move(successor));
}

void Database::note_field_deadlines(std::string_view key) {
  const Key located = locate(key);
  if (Entry* entry = stored(located)) data_->reindex_fields(*entry, located.hash);
}

bool Database::erase(std::string_view key) {
  const Key located = locate(key);
  Entry* entry = live(located);
  if (entry != nullptr) remove(located, *entry);
  return entry != nullptr;
}

EntryPtr Database::take(std::string_view key) {
  const Key located = locate(key);
  Entry* entry = live(located);
  if (entry == nullptr) return nullptr;
  if (keyspace_.undo_ != nullptr) {
    // The value goes on under another name, and this key must be able to get it back.
    EntryPtr copy = entry->copy_to(key);
    copy->set_usage(entry->usage());
    remove(located, *entry);
    return copy;
  }
  return data_->extract(located, before_change(located, *entry));
}

void Database::flush(bool in_background) {
  mark_ = keyspace_.write_mark_;
  if (keyspace_.undo_ != nullptr) {
    keyspace_.undo_->before_replacing(*this);
    data_ = nullptr;
  } else if (data_) {
    keyspace_.retire(std::move(data_), in_background);
  }
}

void Database::evict(const Entry& entry) {
  remove(Key::of(entry.key()), const_cast<Entry&>(entry));
}

bool Database::expire(const Entry& entry, size_t limit) {
  if (keyspace_.is_locked(index_, entry.key())) return false;
  return expire(Key::of(entry.key()), const_cast<Entry&>(entry), limit);
}

bool Database::postpones_write(std::string_view key) {
  const Entry* entry = data_ ? data_->find(locate(key)) : nullptr;
  return entry != nullptr && entry->object() != nullptr && entry->stamp() != keyspace_.stamp_ &&
         keyspace_.snapshot_ != nullptr && keyspace_.snapshot_->postpones_write(*data_, *entry);
}

bool Database::erase_if_empty(std::string_view key) {
  const Key located = locate(key);
  Entry* entry = stored(located);
  const Object* object = entry != nullptr ? entry->object() : nullptr;
  if (object == nullptr || object->size() > 0 || !object->vanishes_when_empty()) return false;
  remove(located, *entry);
  return true;
}

Cursor Database::defragment(Cursor cursor,
                            FunctionRef<void(std::string_view key, uint32_t cursor)> unfinished) {
  if (!data_) return 0;
  return data_->defragment(cursor, [&](Entry& entry) -> EntryPtr {
    if (is_pinned(entry)) return nullptr;
    if (Object* object = entry.editable()) {
      if (const uint32_t next = object->defragment(0)) unfinished(entry.key(), next);
    }
    if (!slabs::should_move(&entry, entry.size())) return nullptr;
    EntryPtr successor = entry.move_to(entry.key(), entry.deadline());
    successor->set_stamp(entry.stamp());
    return successor;
  });
}

uint32_t Database::defragment_value(std::string_view key, uint32_t cursor) {
  Entry* entry = data_ ? data_->find(Key::of(key)) : nullptr;
  if (entry == nullptr || entry->object() == nullptr || is_pinned(*entry)) return 0;
  return entry->editable()->defragment(cursor);
}

bool Database::is_pinned(const Entry& entry) const {
  return keyspace_.snapshot_ != nullptr && entry.object() != nullptr &&
         entry.stamp() != keyspace_.stamp_;
}

Key Database::locate(std::string_view key) const { return keyspace_.known_keys_.locate(key); }

Entry* Database::stored(const Key& key) {
  // Never 0: even the absence of a key may be told only by a node that is still the primary.
  keyspace_.depend_on(std::max({mark_, data_ ? data_->mark(key.slot) : 0, uint64_t{1}}));
  if (keyspace_.on_look != nullptr) [[unlikely]]
    (*keyspace_.on_look)(index_, key.name);
  return data_ ? data_->find(key) : nullptr;
}

Entry* Database::live(const Key& key) {
  Entry* entry = stored(key);
  if (entry == nullptr || (!entry->has_deadline() && entry->type() != Type::Hash)) return entry;
  if (expire(key, *entry, SIZE_MAX)) return nullptr;
  return keyspace_.undo_ == nullptr ? entry : data_->find(key);
}

bool Database::expire(const Key& key, Entry& entry, size_t limit) {
  if (keyspace_.expiry != Expiry::Remove) {
    // What has been seen to be gone must not come back for a transaction with an earlier clock.
    const UnixMillis due =
        entry.type() == Type::Hash ? entry.object()->next_field_deadline() : kNever;
    if (std::min(entry.deadline(), due) < keyspace_.now_)
      keyspace_.note_expiry(key, std::min(entry.deadline(), keyspace_.now_ - 1));
    return is_expired(entry);
  }
  if (hides(key.slot)) return false;
  if (!is_expired(entry)) return entry.type() == Type::Hash && expire_fields(key, entry, limit);
  ++keyspace_.stats.expired_keys;
  keyspace_.note_expiry(key, entry.deadline());
  if (keyspace_.observer_ != nullptr) keyspace_.observer_->on_expired(index_, key.name);
  remove(key, entry);
  return true;
}

bool Database::expire_fields(const Key& key, Entry& found, size_t limit) {
  if (found.object()->next_field_deadline() >= keyspace_.now_) return false;
  keyspace_.note_expiry(key, keyspace_.now_ - 1);
  Entry& entry = before_change(key, found);
  std::vector<std::string> fields;
  entry.editable()->expire_fields(keyspace_.now_, limit,
                                  [&](std::string_view field) { fields.emplace_back(field); });
  keyspace_.stats.expired_fields += fields.size();
  data_->reindex_fields(entry, key.hash);

  const bool emptied = entry.object()->size() == 0;
  if (keyspace_.observer_ != nullptr && !fields.empty()) {
    const std::vector<std::string_view> names{fields.begin(), fields.end()};
    keyspace_.observer_->on_fields_expired(index_, key.name, names, emptied);
  }
  if (emptied) remove(key, entry);
  return emptied;
}

Result<Object*> Database::edit(const Key& key, Type type) {
  Entry* entry = live(key);
  if (entry == nullptr) return nullptr;
  if (entry->type() != type) return wrong_type();
  touch(*entry);
  entry = &before_change(key, *entry);
  if (entry->object() != nullptr) return entry->editable();

  EntryPtr successor = Entry::make(key.name, LongString{entry->string()}, entry->deadline());
  successor->set_usage(entry->usage());
  successor->set_stamp(keyspace_.stamp_);
  Object* string = successor->editable();
  data_->replace(key, *entry, std::move(successor));
  return string;
}

Object* Database::create(const Key& key, Object&& object) {
  EntryPtr entry = Entry::make(key.name, std::move(object));
  Object* created = entry->editable();
  add(key, std::move(entry));
  keyspace_.created_.emplace_back(index_, key.name);
  return created;
}

void Database::store(const Key& key, Entry* old, std::string_view string, UnixMillis deadline) {
  if (old != nullptr && old->object() == nullptr && keyspace_.undo_ == nullptr) {
    before_change(key, *old);
    if (old->overwrite(string, deadline)) return touch(*old);
  }
  store(key, old, Entry::make(key.name, string, deadline));
}

void Database::store(const Key& key, Entry* old, EntryPtr entry) {
  if (old == nullptr) {
    add(key, std::move(entry));
    if (keyspace_.observer_ != nullptr) keyspace_.observer_->on_created(index_, key.name);
    return;
  }
  entry->set_stamp(keyspace_.stamp_);
  entry->set_usage(keyspace_.usage.touched(old->usage(), keyspace_.random));
  data_->mark(key.slot) = keyspace_.write_mark_;
  dispose(key, data_->replace(key, *old, std::move(entry)));
}

void Database::add(const Key& key, EntryPtr entry) {
  if (!data_) {
    data_ = std::make_shared<Dataset>();
    keyspace_.note_in_use(index_);
  }
  entry->set_stamp(keyspace_.stamp_);
  if (entry->usage() == 0) entry->set_usage(keyspace_.usage.fresh());
  data_->mark(key.slot) = keyspace_.write_mark_;
  data_->insert(key, std::move(entry));
  if (keyspace_.undo_ != nullptr) [[unlikely]]
    keyspace_.undo_->on_added(*this, key);
}

void Database::touch(const Entry& entry) {
  if (keyspace_.touches) entry.set_usage(keyspace_.usage.touched(entry.usage(), keyspace_.random));
}

Entry& Database::before_change(const Key& key, Entry& entry, bool only_deadline) {
  data_->mark(key.slot) = keyspace_.write_mark_;
  if (keyspace_.undo_ != nullptr) [[unlikely]]
    return keyspace_.undo_->before_edit(*this, key, entry, only_deadline);
  keyspace_.save_for_snapshot(*data_, entry);
  return entry;
}

void Database::remove(const Key& key, Entry& entry) {
  data_->mark(key.slot) = keyspace_.write_mark_;
  dispose(key, data_->extract(key, entry));
}

void Database::dispose(const Key& key, EntryPtr entry) {
  if (keyspace_.undo_ != nullptr) [[unlikely]]
    entry = keyspace_.undo_->on_displaced(*this, key, std::move(entry));
  if (entry) keyspace_.dispose(*data_, std::move(entry));
}

}  // namespace picket::node
