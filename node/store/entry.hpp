#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <string_view>

#include "node/store/long_string.hpp"
#include "node/store/object.hpp"

namespace picket::node {

class Entry;

struct EntryDeleter {
  void operator()(Entry* entry) const;
};
using EntryPtr = std::unique_ptr<Entry, EntryDeleter>;

/// Numbers snapshots. An entry whose stamp is not the keyspace's has yet to be saved by the running
/// one. It is a counter, not a bit, so that a cancelled snapshot leaves nothing to clean up.
using Stamp = uint16_t;

/// A key and its value in one allocation:
///
///     header (8) | deadline (8, if any) | key length (4, if long) | key | string, or Object
///
/// Only Database changes an entry that is in the keyspace.
class Entry {
 public:
  static constexpr size_t kMaxInlineString = 1023;

  static EntryPtr make(std::string_view key, std::string_view string, UnixMillis deadline = kNever);
  static EntryPtr make(std::string_view key, Object&& object, UnixMillis deadline = kNever);
  /// A new entry with this one's value and use count; only destruction is left for this one.
  EntryPtr move_to(std::string_view key, UnixMillis deadline);
  [[nodiscard]] EntryPtr copy_to(std::string_view key) const;

  [[nodiscard]] Type type() const { return static_cast<Type>(type_); }
  [[nodiscard]] bool has_deadline() const { return has_deadline_; }
  [[nodiscard]] UnixMillis deadline() const {
    return has_deadline_ ? load<UnixMillis>(body()) : kNever;
  }

  [[nodiscard]] std::string_view key() const {
    const char* at = body() + (has_deadline_ ? sizeof(UnixMillis) : 0);
    if (key_length_ != kLongKey) [[likely]]
      return {at, key_length_};
    return {at + sizeof(uint32_t), load<uint32_t>(at)};
  }

  /// The value of an entry of Type::String.
  [[nodiscard]] std::string_view string() const {
    return has_object_ ? as<LongString>().view() : std::string_view{value(), value_length_};
  }
  /// Null for a short string.
  [[nodiscard]] const Object* object() const {
    return has_object_ ? std::launder(reinterpret_cast<const Object*>(object_place())) : nullptr;
  }
  template <class T>
  [[nodiscard]] const T& as() const {
    return static_cast<const T&>(*object());
  }

  [[nodiscard]] std::string_view encoding() const;
  [[nodiscard]] size_t memory_usage() const;

  /// 24 bits of LRU or LFU state; see UsageClock.
  [[nodiscard]] uint32_t usage() const { return usage_; }
  void set_usage(uint32_t usage) const { usage_ = usage; }
  [[nodiscard]] Stamp stamp() const { return stamp_; }
  void set_stamp(Stamp stamp) const { stamp_ = stamp; }

 private:
  friend class Database;
  friend class Undo;
  friend struct EntryDeleter;
  static constexpr size_t kLongKey = 255;

  Entry() = default;
  static EntryPtr allocate(std::string_view key, UnixMillis deadline, size_t value_length,
                           bool has_object);
  /// Of this allocation.
  [[nodiscard]] size_t size() const;

  /// Takes a new string and deadline if that leaves the layout as it is.
  bool overwrite(std::string_view string, UnixMillis deadline);
  void change_deadline(UnixMillis deadline) { std::memcpy(body(), &deadline, sizeof deadline); }
  Object* editable() { return const_cast<Object*>(object()); }

  template <class T>
  static T load(const char* at) {
    T loaded;
    std::memcpy(&loaded, at, sizeof loaded);
    return loaded;
  }
  [[nodiscard]] const char* body() const { return reinterpret_cast<const char*>(this + 1); }
  char* body() { return reinterpret_cast<char*>(this + 1); }
  [[nodiscard]] const char* value() const { return key().end(); }
  char* value() { return const_cast<char*>(key().end()); }
  [[nodiscard]] char* object_place() const {
    return reinterpret_cast<char*>(aligned(reinterpret_cast<uintptr_t>(value())));
  }
  static size_t aligned(size_t offset) { return (offset + alignof(Object) - 1) & -alignof(Object); }

  mutable uint32_t usage_ : 24 = 0;
  uint32_t key_length_ : 8 = 0;
  mutable Stamp stamp_ = 0;
  uint16_t value_length_ : 10 = 0;
  uint16_t type_ : 4 = 0;
  uint16_t has_object_ : 1 = 0;
  uint16_t has_deadline_ : 1 = 0;
};

static_assert(sizeof(Entry) == 8);

}  // namespace picket::node
