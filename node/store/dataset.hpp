#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "common/catalog/slot.hpp"
#include "node/store/entry.hpp"
#include "node/store/table.hpp"

namespace picket::node {

/// A key with its place worked out, so that one command hashes it once.
struct Key {
  static Key of(std::string_view name) { return {name, hash_bytes(name), slot_of(name)}; }

  std::string_view name;
  uint64_t hash = 0;
  Slot slot = 0;
};

/// Keys of a request that are hashed already.
struct KnownKeys {
  /// Knows a key by the address of its bytes, so it never compares them.
  [[nodiscard]] Key locate(std::string_view name) const {
    for (const Key& key : keys) {
      if (key.name.data() == name.data() && key.name.size() == name.size()) return key;
    }
    return Key::of(name);
  }

  std::span<const Key> keys;
};

/// A slot and a TableCursor, in 46 bits. 0 starts a scan, and a scan that returns 0 is complete.
using Cursor = uint64_t;

constexpr Cursor cursor_at(Slot slot, TableCursor position = 0) {
  return Cursor{slot} << 32 | position;
}
constexpr uint64_t slot_in(Cursor cursor) { return cursor >> 32; }

/// Owns the entries of one database, in a table for each slot, and indexes those that can expire.
/// It runs no hooks and knows no time: Database does that.
class Dataset {
 public:
  using Visit = FunctionRef<void(const Entry&)>;

  Dataset() = default;
  Dataset(const Dataset&) = delete;
  ~Dataset();

  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] const Table<Entry>& slot(Slot slot) const { return slots_[slot].entries; }
  /// The entries that have a deadline.
  [[nodiscard]] const Table<Entry>& expiring() const { return expiring_; }
  /// The entries with fields that have, or lately had, a deadline.
  [[nodiscard]] const Table<Entry>& with_expiring_fields() const { return expiring_fields_; }

  /// Whether a snapshot needs the version of RDB that has arrays.
  [[nodiscard]] bool has_arrays() const { return arrays_ != 0; }

  /// The first slot from `slot` on that has entries, or kSlotCount.
  [[nodiscard]] size_t next_occupied(size_t slot) const;

  /// Visits a few entries and returns the next cursor, with the guarantees of Table::scan().
  Cursor scan(Cursor cursor, Visit visit) const;
  /// An entry chosen evenly at random, or null if there is none.
  [[nodiscard]] const Entry* pick(Random& random) const;

  [[nodiscard]] Entry* find(const Key& key) const {
    return slot(key.slot).find(key.name, key.hash);
  }
  Entry& insert(const Key& key, EntryPtr entry);
  EntryPtr extract(const Key& key, Entry& entry);
  /// Puts `successor` in the place of `entry`, and returns `entry`.
  EntryPtr replace(const Key& key, Entry& entry, EntryPtr successor);
  /// Adds `entry` to with_expiring_fields() or takes it out, as its value now requires.
  void reindex_fields(Entry& entry, uint64_t hash);

  /// As Table::defragment(), over every slot's table and then the indexes. `successor_of` returns
  /// a new entry to take the given one's place, or null.
  Cursor defragment(Cursor cursor, FunctionRef<EntryPtr(Entry&)> successor_of);

  /// A stream offset inside the unit that last changed the slot. It is kept for each slot because
  /// a deleted key has nowhere to keep one.
  uint64_t& mark(Slot slot) { return slots_[slot].mark; }

 private:
  static constexpr size_t kGroupSlots = 128;

  struct alignas(32) SlotEntries {
    Table<Entry> entries;
    uint64_t mark = 0;
  };

  void index(Entry& entry, uint64_t hash);
  void unindex(Entry& entry, uint64_t hash);
  /// Frees `entry`, and returns the successor that the indexes now point to.
  Entry* succeed(Entry& entry, EntryPtr successor);

  std::array<SlotEntries, kSlotCount> slots_;
  // Entries in each run of slots, to skip empty runs and to pick evenly.
  std::array<size_t, kSlotCount / kGroupSlots> group_sizes_{};
  size_t size_ = 0;
  size_t arrays_ = 0;
  Table<Entry> expiring_;
  Table<Entry> expiring_fields_;
};

}  // namespace picket::node
