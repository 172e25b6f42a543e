#pragma once

#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <memory>
#include <string_view>
#include <utility>

#include "node/store/types/bytes.hpp"

namespace picket::node {

enum class Direction : uint8_t { Forward, Backward };

/// A short sequence of strings, end to end in one allocation: the small form of every container.
/// An item is its length and its bytes, then, if kReversible, the length again. It is addressed by
/// its offset, from 0 to end(). Any change invalidates views, and must not be given one.
template <bool kReversible>
class BasicPacked {
 public:
  using Offset = size_t;
  using Items = std::initializer_list<std::string_view>;
  static constexpr size_t kMaxItems = UINT16_MAX;

  BasicPacked() = default;
  BasicPacked(const BasicPacked& other);
  BasicPacked(BasicPacked&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  BasicPacked& operator=(BasicPacked&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~BasicPacked();

  /// The bytes that an item of this length takes.
  static constexpr size_t footprint(size_t length) {
    return length + (kReversible ? 2 : 1) * bytes::length_size(length);
  }

  [[nodiscard]] size_t size() const { return handle_.items; }
  [[nodiscard]] Offset end() const { return block() != nullptr ? block()->bytes : 0; }
  [[nodiscard]] size_t memory_usage() const;

  /// One bit for the owner, to tell two layouts of its items apart.
  [[nodiscard]] bool marked() const { return block() != nullptr && block()->marked; }
  void mark();

  [[nodiscard]] std::string_view at(Offset offset) const { return bytes::text_at(data() + offset); }
  /// Reads an item and moves on to the next.
  std::string_view take(Offset& offset) const {
    const std::string_view item = at(offset);
    offset += footprint(item.size());
    return item;
  }
  /// Moves back to the previous item and reads it.
  std::string_view take_previous(Offset& offset) const
    requires kReversible
  {
    const char* last = data() + offset - 1;
    offset -= footprint(bytes::take_length(last, -1));
    return at(offset);
  }
  [[nodiscard]] Offset skip(Offset offset, size_t items) const {
    while (items-- > 0) take(offset);
    return offset;
  }
  /// The offset of the item at `index`, which may be size().
  [[nodiscard]] Offset offset_of(size_t index) const;
  /// Compares every `stride`th item. Returns end() if none is equal.
  [[nodiscard]] Offset find(std::string_view item, size_t stride = 1) const;

  /// Puts `items` in the place of the `count` items at `offset`.
  void replace(Offset offset, size_t count, Items items);
  void insert(Offset offset, Items items) { replace(offset, 0, items); }
  void append(Items items) { replace(end(), 0, items); }
  void erase(Offset offset, size_t count) { replace(offset, count, {}); }
  /// Moves the items from `offset` on to the end of `other`.
  void move_tail(Offset offset, BasicPacked& other);
  /// Moves the block if its slab has gaps.
  void defragment();

 private:
  /// It starts a block, whose capacity follows from `bytes`.
  struct Header {
    uint32_t bytes : 31;
    uint32_t marked : 1;
  };
  struct Handle {
    uintptr_t block : 48 = 0;
    uintptr_t items : 16 = 0;
  };

  static size_t capacity_for(size_t length);
  [[nodiscard]] Header* block() const { return reinterpret_cast<Header*>(handle_.block); }
  [[nodiscard]] char* data() const { return reinterpret_cast<char*>(block() + 1); }
  /// Makes the `removed` bytes at `offset` into `added` bytes, and returns them to be filled.
  char* splice(Offset offset, size_t removed, size_t added, size_t items_after);

  Handle handle_;
};

using Packed = BasicPacked<false>;
using ReversiblePacked = BasicPacked<true>;

/// A container's contents in one word: a packed block, or else an owning pointer to its large
/// form, which the lowest bit tells apart. With the virtual table that makes a container 16 bytes.
template <class Small, class Large>
class PackedOr {
 public:
  PackedOr() : small_() {}
  PackedOr(PackedOr&& other) noexcept : small_() {
    if (Large* large = other.pointer()) {
      become(std::unique_ptr<Large>{large});
      std::construct_at(&other.small_);
    } else {
      small_ = std::move(other.small_);
    }
  }
  ~PackedOr() { destroy(); }

  /// Null while packed.
  [[nodiscard]] const Large* large() const { return pointer(); }
  Large* large() { return pointer(); }
  /// Only while packed.
  [[nodiscard]] const Small& packed() const { return small_; }
  Small& packed() { return small_; }

  /// As Object::defragment(), which Large must have too.
  uint32_t defragment(uint32_t cursor) {
    if (Large* large = pointer()) return large->defragment(cursor);
    small_.defragment();
    return 0;
  }

  void become(std::unique_ptr<Large> large) {
    destroy();
    tagged_ = reinterpret_cast<uintptr_t>(large.release()) + 1;
  }
  void become(Small small) {
    destroy();
    std::construct_at(&small_, std::move(small));
  }

 private:
  static_assert(sizeof(Small) == sizeof(uintptr_t));

  [[nodiscard]] Large* pointer() const {
    uintptr_t word = 0;
    std::memcpy(&word, static_cast<const void*>(this), sizeof word);
    if (word == 1) __builtin_unreachable();  // The large form is never null.
    return (word & 1) != 0 ? reinterpret_cast<Large*>(word - 1) : nullptr;
  }
  void destroy() { pointer() != nullptr ? delete pointer() : std::destroy_at(&small_); }

  union {
    Small small_;
    uintptr_t tagged_;
  };
};

}  // namespace picket::node
