#pragma once

#include <algorithm>
#include <any>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "node/rdb/input.hpp"
#include "node/rdb/output.hpp"
#include "node/rdb/packed.hpp"
#include "node/store/entry.hpp"
#include "node/store/types/limits.hpp"

/// What a type's row works with when it saves and loads a value.
namespace picket::node {

/// How a value is laid out in RDB.
struct Form {
  rdb::Tag tag{};
  uint64_t module = 0;  ///< Its id, for Tag::Module.

  [[nodiscard]] bool is_one_of(std::initializer_list<rdb::Tag> tags) const {
    return std::ranges::find(tags, tag) != tags.end();
  }
};

/// How far one value has been written. Keyspace thread only.
struct Saving {
  /// A step ends with the element that takes it past this many bytes.
  static constexpr size_t kStepBytes = 16 << 10;

  /// True the first time only.
  bool begins() { return !std::exchange(begun, true); }
  /// Writes the next part of one string, which may be long. Returns whether it is complete.
  bool write_string(rdb::Output& out, std::string_view bytes);

  /// Chooses a newer form for a stream, which Redis 7.0 does not load.
  bool active_times = false;
  bool begun = false;
  /// An index or a table's cursor.
  uint64_t cursor = 0;
  /// Of the string that write_string() is in the middle of.
  size_t bytes_done = 0;
  /// For a type whose place takes more than a cursor.
  std::any place;
};

/// The value that is being read, and scratch space that lasts from one to the next. Any thread.
struct Loading {
  /// The elements of the next string, whose number must be a multiple of `stride`.
  Result<Args> unpack(rdb::Packing packing, size_t stride = 1);
  /// Null for a container with no elements, which old versions of Redis could write.
  [[nodiscard]] EntryPtr entry_for(Object&& value) const;

  rdb::Input& in;
  ContainerLimits limits;
  rdb::Tag tag{};
  uint64_t module = 0;  ///< As in Form.
  std::string_view key;
  UnixMillis deadline = kNever;
  /// The kActiveTimesAux that came before the key, if any.
  std::string_view active_times;
  std::string first;
  std::string second;
  rdb::Unpacked unpacked;
};

// For the rows of types that have one form, and of those whose form holds all of a value.
template <rdb::Tag kTag>
rdb::Tag always(const Entry&, const Saving&) {
  return kTag;
}
template <uint64_t kId>
bool is_module(Form form) {
  return form.module == kId;
}
inline void no_aux(const Entry&, rdb::Output&) {}

}  // namespace picket::node
