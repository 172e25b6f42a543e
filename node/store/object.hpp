#pragma once

#include <cstdint>
#include <memory>
#include <new>
#include <string_view>
#include <utility>

#include "common/base/function_ref.hpp"
#include "common/base/time.hpp"

namespace picket::node {

class RawTable;

enum class Type : uint8_t {
  String,
  List,
  Set,
  SortedSet,
  Hash,
  Stream,
  Bloom,
  Json,
  Cuckoo,
  CountMin,
  TopK,
  TDigest,
  Array,
};

/// The name that TYPE answers with.
std::string_view type_name(Type type);

/// The deadline of a key or field that never expires.
inline constexpr UnixMillis kNever = INT64_MAX;

/// Any value but a short string. It lives inside its key's Entry. It is used on the keyspace thread
/// only, but may be destroyed on another, so it shares nothing. Derive from ObjectOf.
class Object {
 public:
  virtual ~Object() = default;

  [[nodiscard]] virtual Type type() const = 0;
  /// The bytes that move_to() needs.
  [[nodiscard]] virtual size_t own_size() const = 0;
  /// Constructs its successor at `place`; only destruction is left for this one.
  virtual void move_to(void* place) = 0;

  /// Redis's name for the present form, such as "listpack".
  [[nodiscard]] virtual std::string_view encoding() const = 0;
  /// The number of elements, which also tells how slow it is to free or save.
  [[nodiscard]] virtual size_t size() const = 0;
  /// Whether the key goes when size() falls to 0.
  [[nodiscard]] virtual bool vanishes_when_empty() const { return true; }
  /// An estimate of its bytes, own_size() included, in constant time.
  [[nodiscard]] virtual size_t memory_usage() const = 0;
  [[nodiscard]] virtual std::unique_ptr<Object> clone() const = 0;
  /// Whether it is slow to copy, and notes its changes in a Journal instead.
  [[nodiscard]] virtual bool keeps_journal() const { return false; }
  /// The table of its members, if it has one, for prefetching.
  [[nodiscard]] virtual const RawTable* table() const { return nullptr; }

  /// Moves a few of its blocks out of slabs with gaps, and returns the next cursor. 0 starts and
  /// ends a walk, and any other is safe, whatever has changed. For a type that uses slabs.
  virtual uint32_t defragment(uint32_t /*cursor*/) { return 0; }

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

template <class Derived, Type kOwnType>
class ObjectOf : public Object {
 public:
  static constexpr Type kType = kOwnType;

  [[nodiscard]] Type type() const final { return kType; }
  [[nodiscard]] size_t own_size() const final { return sizeof(Derived); }
  void move_to(void* place) final { new (place) Derived{std::move(static_cast<Derived&>(*this))}; }
};

}  // namespace picket::node
