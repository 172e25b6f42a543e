#include "node/store/undo.hpp"

#include <algorithm>

#include "node/store/keyspace.hpp"

namespace picket::node {

void Undo::begin() {
  outer_ = std::exchange(keyspace_.undo_, this);
  exchange_datasets();
}

void Undo::show(int db, std::string_view key) {
  if (Record* record = find(keyspace_.db(db).dataset(), key)) show(*record);
}

void Undo::show_all() {
  for (Record& record : records_) show(record);
}

void Undo::show(Record& record) {
  if (record.shown) return;
  flip(record);
  shown_.push_back(&record - records_.data());
  if (!record.journal) return;
  // Going back and forth through a long journal soon costs more than one copy.
  const Key key = Key::of(record.key);
  Entry& entry = *record.data->find(key);
  record.flips_repeated += record.journal->size();
  const size_t copying = std::max(entry.object()->size(), entry.memory_usage() / 256);
  if (record.flips_repeated > copying) replace_with_copy(record, key, entry);
}

void Undo::lift() {
  end();
  for (const size_t index : shown_) flip(records_[index]);
  shown_.clear();
  exchange_datasets();
}

void Undo::keep() {
  show_all();
  end();
  for (Record& record : records_) {
    if (record.other) keyspace_.dispose(*record.data, std::move(record.other));
  }
  records_.clear();
  for (Replaced& replaced : replaced_) {
    const auto uses_it = [&](const Database& db) { return db.data_ == replaced.other; };
    if (replaced.other && std::ranges::none_of(keyspace_.databases_, uses_it)) {
      keyspace_.retire(std::move(replaced.other), true);
    }
  }
  clear();
}

void Undo::drop() {
  lift();
  clear();
}

void Undo::end() {
  INVARIANT(keyspace_.undo_ == this);
  end_command();
  keyspace_.undo_ = outer_;
}

void Undo::clear() {
  constexpr size_t kReusedRecords = 256;
  records_.clear();
  shown_.clear();
  replaced_.clear();
  if (!by_hash_.empty()) by_hash_ = {};
  if (records_.capacity() <= kReusedRecords) return;
  records_.shrink_to_fit();
  shown_.shrink_to_fit();
}

void Undo::end_command() {
  if (open_journals_.empty()) return;
  open_journals_.clear();
  Journal::set_open(nullptr);
}

Entry& Undo::before_edit(Database& db, const Key& key, Entry& entry, bool only_deadline) {
  Record* record = find(db.dataset(), key.name);
  if (record != nullptr && !record->journal) return entry;
  if (record == nullptr) record = &add(db, key);

  const Object* object = entry.object();
  if (object == nullptr || !(only_deadline || object->keeps_journal())) {
    return replace_with_copy(*record, key, entry);
  }
  keyspace_.save_for_snapshot(*db.data_, entry);
  if (!record->journal) {
    record->journal = std::make_unique<Journal>();
    record->other_deadline = entry.deadline();
  }
  if (only_deadline) return entry;
  open_journals_.emplace_back(object, record->journal.get());
  Journal::set_open(&open_journals_);
  return entry;
}

Entry& Undo::replace_with_copy(Record& record, const Key& key, Entry& entry) {
  EntryPtr copy = entry.copy_to(key.name);
  copy->set_usage(entry.usage());
  copy->set_stamp(keyspace_.stamp());
  Entry& successor = *copy;
  close_journal(record, record.data->replace(key, entry, std::move(copy)));
  return successor;
}

void Undo::on_added(Database& db, const Key& key) {
  if (find(db.dataset(), key.name) == nullptr) add(db, key);
}

EntryPtr Undo::on_displaced(Database& db, const Key& key, EntryPtr entry) {
  Record* record = find(db.dataset(), key.name);
  if (record != nullptr && !record->journal) return entry;
  close_journal(record != nullptr ? *record : add(db, key), std::move(entry));
  return nullptr;
}

void Undo::close_journal(Record& record, EntryPtr entry) {
  record.other = std::move(entry);
  const std::unique_ptr<Journal> journal = std::move(record.journal);
  if (!journal) return;
  for (auto& [part, open] : open_journals_) {
    if (open == journal.get()) part = nullptr;
  }
  journal->undo(*record.other->editable());
  if (record.other->deadline() == record.other_deadline) return;
  record.other = record.other->move_to(record.key, record.other_deadline);
  record.other->set_stamp(keyspace_.stamp());
}

void Undo::before_replacing(Database& db) {
  if (std::ranges::count(replaced_, &db, &Replaced::db) == 0) replaced_.push_back({&db, db.data_});
}

void Undo::exchange_datasets() {
  for (Replaced& replaced : replaced_) {
    std::swap(replaced.db->data_, replaced.other);
    replaced.db->mark_ = keyspace_.write_mark_;
  }
}

void Undo::flip(Record& record) {
  const Key key = Key::of(record.key);
  Dataset& data = *record.data;
  Entry* present = data.find(key);
  record.shown = !record.shown;
  if (record.shown) data.mark(key.slot) = keyspace_.write_mark_;

  if (record.journal) {
    // A snapshot may have begun since the changes were lifted.
    keyspace_.save_for_snapshot(data, *present);
    Object& value = *present->editable();
    record.shown ? record.journal->redo(value) : record.journal->undo(value);
    data.reindex_fields(*present, key.hash);
    const UnixMillis deadline = std::exchange(record.other_deadline, present->deadline());
    if (deadline == present->deadline()) return;
    EntryPtr successor = present->move_to(key.name, deadline);
    successor->set_stamp(keyspace_.stamp());
    data.replace(key, *present, std::move(successor));
    return;
  }
  EntryPtr next = std::exchange(record.other, present ? data.extract(key, *present) : nullptr);
  if (!next) return;
  if (record.shown) next->set_stamp(keyspace_.stamp());
  data.insert(key, std::move(next));
}

Undo::Record* Undo::find(const Dataset* data, std::string_view key) {
  const auto is_it = [&](const Record& record) {
    return record.data.get() == data && record.key == key;
  };
  if (by_hash_.empty()) {
    const auto found = std::ranges::find_if(records_, is_it);
    return found != records_.end() ? &*found : nullptr;
  }
  for (auto [next, end] = by_hash_.equal_range(hash_bytes(key)); next != end; ++next) {
    if (is_it(records_[next->second])) return &records_[next->second];
  }
  return nullptr;
}

Undo::Record& Undo::add(Database& db, const Key& key) {
  shown_.push_back(records_.size());
  records_.push_back({db.data_, std::string{key.name}});
  while (records_.size() > kUnindexed && by_hash_.size() < records_.size()) {
    by_hash_.emplace(hash_bytes(records_[by_hash_.size()].key), by_hash_.size());
  }
  return records_.back();
}

}  // namespace picket::node
