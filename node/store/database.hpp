#pragma once

#include <bitset>
#include <memory>
#include <string_view>

#include "common/base/result.hpp"
#include "node/store/dataset.hpp"

namespace picket::node {

class Keyspace;

Error wrong_type();

using SlotMask = std::bitset<kSlotCount>;

/// One of the databases, as commands see it: expired keys are absent, and every way to a mutable
/// value runs the hooks. Keyspace thread only.
///
/// A pointer to an Object stays valid until its key is erased, overwritten, or gains or loses its
/// deadline. A pointer to an Entry, or a view of a short string, is valid only until the next
/// change to its key. Neither outlasts its unit, since defragment() moves both.
class Database {
 public:
  Database(Keyspace& keyspace, int index) : keyspace_(keyspace), index_(index) {}

  [[nodiscard]] int index() const { return index_; }

  // Reading.

  /// Null if absent. Counts as a use of the key, and as a hit or a miss.
  const Entry* find(std::string_view key);
  /// As find(), but leaves the statistics and the key's LRU or LFU state alone.
  const Entry* peek(std::string_view key) { return live(locate(key)); }

  /// Null if absent; WRONGTYPE for a value that is no T.
  template <class T>
  Result<const T*> find(std::string_view key) {
    const Entry* entry = TRY(of_type(find(key), T::kType));
    return entry != nullptr ? &entry->as<T>() : nullptr;
  }
  /// Read the value with Entry::string().
  Result<const Entry*> find_string(std::string_view key) {
    return of_type(find(key), Type::String);
  }

  /// Every entry, expired ones included; check with is_expired().
  const Dataset& all();
  [[nodiscard]] bool is_expired(const Entry& entry) const;

  // Slots that are on their way in or out. Their keys are stored, but belong to another shard.

  /// Keys of these slots neither expire nor are evicted, and the three calls below pass over them.
  void hide(const SlotMask& slots);
  [[nodiscard]] bool hides(Slot slot) const { return hidden_ && (*hidden_)[slot]; }
  [[nodiscard]] bool hides(std::string_view key) const { return hidden_ && hides(slot_of(key)); }
  /// These three are as Dataset's.
  size_t size();
  Cursor scan(Cursor cursor, Dataset::Visit visit);
  const Entry* pick(Random& random);

  // Writing. A command reports what it did with Context::changed().

  /// A value to change in place. Null if absent; WRONGTYPE for a value that is no T.
  template <class T>
  Result<T*> edit(std::string_view key) {
    return static_cast<T*>(TRY(edit(locate(key), T::kType)));
  }

  /// As edit(), but an absent key gets a T made from `initial`. A container that is still empty
  /// when the command ends, after an error for instance, goes again without a trace.
  template <class T, class... Initial>
  Result<T*> find_or_create(std::string_view key, Initial&&... initial) {
    const Key located = locate(key);
    Object* object = TRY(edit(located, T::kType));
    if (object == nullptr) object = create(located, T{std::forward<Initial>(initial)...});
    return static_cast<T*>(object);
  }

  /// A string to change in place; an absent key gets an empty one.
  Result<LongString*> edit_string(std::string_view key) {
    return find_or_create<LongString>(key, std::string_view{});
  }

  /// These replace whatever the key held, and its deadline.
  void set(std::string_view key, std::string_view string, UnixMillis deadline = kNever);
  void put(EntryPtr entry);
  void put(std::string_view key, Object&& object) { put(Entry::make(key, std::move(object))); }

  /// As set(), but keeps the deadline, and spares a look-up: `found` is what find() has just given.
  void update(std::string_view key, const Entry* found, std::string_view string);

  /// The key must be present. kNever takes its deadline away.
  void set_deadline(std::string_view key, UnixMillis deadline);
  /// Call after giving a field of the key a deadline, so that the expiry cycle visits it.
  void note_field_deadlines(std::string_view key);

  /// Returns whether the key was there. A large value is freed on another thread.
  bool erase(std::string_view key);
  /// Takes an entry out, to rename or move it. Null if absent.
  EntryPtr take(std::string_view key);
  void flush(bool in_background);

  // For the engine, the expiry cycle, eviction and snapshots.

  /// Null until the first key arrives. Looking at it counts as no read.
  [[nodiscard]] const Dataset* dataset() const { return data_.get(); }
  /// Removes an entry, expired or not, and frees it at once unless it is large.
  void evict(const Entry& entry);
  /// Removes the entry if it has expired, or else up to `limit` of its fields that have. Returns
  /// whether the entry is gone. A locked one stays as it is.
  bool expire(const Entry& entry, size_t limit);
  /// Whether a write to `key` should wait for the running snapshot.
  bool postpones_write(std::string_view key);
  /// Erases a container that has no elements left. Returns whether it did.
  bool erase_if_empty(std::string_view key);

  // Moving entries and members out of slabs with gaps, between units. Nothing else about them
  // changes. A value that the running snapshot has yet to save stays, as that may point into it.

  /// Does a few entries, and returns the next cursor. A value that takes several steps is named to
  /// `unfinished`, with the cursor for defragment_value().
  Cursor defragment(Cursor cursor,
                    FunctionRef<void(std::string_view key, uint32_t cursor)> unfinished);
  uint32_t defragment_value(std::string_view key, uint32_t cursor);

 private:
  friend class Keyspace;
  friend class Undo;

  static Result<const Entry*> of_type(const Entry* entry, Type type) {
    if (entry != nullptr && entry->type() != type) return wrong_type();
    return entry;
  }

  [[nodiscard]] Key locate(std::string_view key) const;
  /// The first slot from `slot` on that has entries and is not hidden, or kSlotCount.
  size_t next_visible(size_t slot);
  Entry* stored(const Key& key);
  Entry* live(const Key& key);
  bool expire(const Key& key, Entry& entry, size_t limit);
  bool expire_fields(const Key& key, Entry& found, size_t limit);
  Result<Object*> edit(const Key& key, Type type);
  Object* create(const Key& key, Object&& object);
  void store(const Key& key, Entry* old, std::string_view string, UnixMillis deadline);
  void store(const Key& key, Entry* old, EntryPtr entry);
  void add(const Key& key, EntryPtr entry);
  void touch(const Entry& entry);
  [[nodiscard]] bool is_pinned(const Entry& entry) const;
  /// Returns the entry to change, which under an Undo may be a copy that has taken its place.
  Entry& before_change(const Key& key, Entry& entry, bool only_deadline = false);
  void remove(const Key& key, Entry& entry);
  void dispose(const Key& key, EntryPtr entry);

  Keyspace& keyspace_;
  const int index_;
  std::shared_ptr<Dataset> data_;
  std::unique_ptr<const SlotMask> hidden_;  ///< Null if nothing is.
  /// Like Dataset::mark(), for a change to the whole database.
  uint64_t mark_ = 0;
};

}  // namespace picket::node
