#include "node/store/dataset.hpp"

namespace picket::node {

Dataset::~Dataset() {
  for (const SlotEntries& slot : slots_) slot.entries.for_each(EntryDeleter{});
}

Cursor Dataset::scan(Cursor cursor, Visit visit) const {
  size_t current = next_occupied(slot_in(cursor));
  if (current == kSlotCount) return 0;
  const auto from = static_cast<TableCursor>(current == slot_in(cursor) ? cursor : 0);
  const TableCursor next = slot(current).scan(from, [visit](Entry* entry) { visit(*entry); });
  if (next == 0) current = next_occupied(current + 1);
  return current == kSlotCount ? 0 : cursor_at(current, next);
}

const Entry* Dataset::pick(Random& random) const {
  if (size_ == 0) return nullptr;
  size_t rank = random.below(size_);
  size_t group = 0;
  while (rank >= group_sizes_[group]) rank -= group_sizes_[group++];
  size_t current = group * kGroupSlots;
  while (rank >= slot(current).size()) rank -= slot(current++).size();
  return slot(current).pick(random);
}

Entry& Dataset::insert(const Key& key, EntryPtr entry) {
  slots_[key.slot].entries.insert(entry.get(), key.hash);
  ++group_sizes_[key.slot / kGroupSlots];
  ++size_;
  index(*entry, key.hash);
  return *entry.release();
}

EntryPtr Dataset::extract(const Key& key, Entry& entry) {
  slots_[key.slot].entries.erase(&entry, key.hash);
  --group_sizes_[key.slot / kGroupSlots];
  --size_;
  unindex(entry, key.hash);
  return EntryPtr{&entry};
}

EntryPtr Dataset::replace(const Key& key, Entry& entry, EntryPtr successor) {
  slots_[key.slot].entries.replace(&entry, successor.get(), key.hash);
  unindex(entry, key.hash);
  index(*successor.release(), key.hash);
  return EntryPtr{&entry};
}

void Dataset::reindex_fields(Entry& entry, uint64_t hash) {
  const bool wanted = entry.object() && entry.object()->next_field_deadline() != kNever;
  if (wanted == (expiring_fields_.find(entry.key(), hash) != nullptr)) return;
  wanted ? expiring_fields_.insert(&entry, hash) : expiring_fields_.erase(&entry, hash);
}

Cursor Dataset::defragment(Cursor cursor, FunctionRef<EntryPtr(Entry&)> successor_of) {
  const std::array indexes{&expiring_, &expiring_fields_};
  const auto position = static_cast<TableCursor>(cursor);
  size_t table = slot_in(cursor);
  TableCursor next = 0;
  if (table < kSlotCount) {
    next = slots_[table].entries.defragment(position, [&](Entry* entry) {
      EntryPtr successor = successor_of(*entry);
      return successor ? succeed(*entry, std::move(successor)) : entry;
    });
  } else {
    next = indexes[table - kSlotCount]->defragment(position, [](Entry* entry) { return entry; });
  }
  if (next == 0 && ++table < kSlotCount) table = next_occupied(table);
  return table == kSlotCount + indexes.size() ? 0 : cursor_at(table, next);
}

Entry* Dataset::succeed(Entry& entry, EntryPtr successor) {
  const EntryPtr old{&entry};
  if (entry.has_deadline()) expiring_.replace(&entry, successor.get());
  if (entry.type() == Type::Hash && expiring_fields_.find(entry.key()) != nullptr) {
    expiring_fields_.replace(&entry, successor.get());
  }
  return successor.release();
}

void Dataset::index(Entry& entry, uint64_t hash) {
  if (entry.has_deadline()) expiring_.insert(&entry, hash);
  if (entry.type() == Type::Hash) reindex_fields(entry, hash);
  if (entry.type() == Type::Array) ++arrays_;
}

void Dataset::unindex(Entry& entry, uint64_t hash) {
  if (entry.has_deadline()) expiring_.erase(&entry, hash);
  if (entry.type() == Type::Array) --arrays_;
  if (entry.type() == Type::Hash && expiring_fields_.find(entry.key(), hash) != nullptr) {
    expiring_fields_.erase(&entry, hash);
  }
}

size_t Dataset::next_occupied(size_t slot) const {
  while (slot < kSlotCount) {
    if (group_sizes_[slot / kGroupSlots] == 0) {
      slot += kGroupSlots - slot % kGroupSlots;
    } else if (slots_[slot].entries.empty()) {
      ++slot;
    } else {
      return slot;
    }
  }
  return kSlotCount;
}

}  // namespace picket::node
