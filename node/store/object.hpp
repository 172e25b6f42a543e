#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "common/base/function_ref.hpp"
#include "common/base/time.hpp"

namespace picket::node {

class RawTable;

enum class Type : uint8_t { String, List, Set, SortedSet, Hash, Stream, Bloom };

/// The name that TYPE answers with.
std::string_view type_name(Type type);

/// The deadline of a key or field that never expires.
inline constexpr UnixMillis kNever = INT64_MAX;

/// Any value but a short string. A subclass has a `static constexpr Type kType`. It is used on the
/// keyspace thread only, but may be destroyed on another, so it shares nothing.
class Object {
 public:
  virtual ~Object() = default;

  /// Redis's name for the present form, such as "listpack".
  [[nodiscard]] virtual std::string_view encoding() const = 0;
  /// The number of elements, which also tells how slow it is to free or save.
  [[nodiscard]] virtual size_t size() const = 0;
  /// Whether the key goes when size() falls to 0.
  [[nodiscard]] virtual bool vanishes_when_empty() const { return true; }
  /// An estimate of its bytes, in constant time.
  [[nodiscard]] virtual size_t memory_usage() const = 0;
  [[nodiscard]] virtual std::unique_ptr<Object> clone() const = 0;
  /// The table of its members, if it has one, for prefetching.
  [[nodiscard]] virtual const RawTable* table() const { return nullptr; }

  /// For a type whose fields expire: no later than the earliest of their deadlines.
  [[nodiscard]] virtual UnixMillis next_field_deadline() const { return kNever; }
  /// Removes up to `limit` fields whose deadline is before `now`, naming each to `removing` first.
  virtual void expire_fields(UnixMillis /*now*/, size_t /*limit*/,
                             FunctionRef<void(std::string_view)> /*removing*/) {}

 protected:
  Object() = default;
  Object(const Object&) = default;
  Object& operator=(const Object&) = default;
};

}  // namespace picket::node
