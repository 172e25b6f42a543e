#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>

#include "common/base/function_ref.hpp"
#include "common/base/hash.hpp"
#include "common/base/random.hpp"

namespace picket::node {

/// A place in a table's order. 0 starts a scan, and a scan that returns 0 is complete.
using TableCursor = uint32_t;

/// The untyped core of Table.
///
/// Buckets divide the range of hashes evenly and in order, whatever their number. So a table can
/// grow by a third instead of doubling, a resize is a boundary that sweeps over that range, and a
/// cursor is a hash, which no resize invalidates.
class RawTable {
 public:
  using HashOf = uint64_t (*)(const void* item);

  RawTable() = default;
  RawTable(RawTable&& other) noexcept { swap(other); }
  RawTable& operator=(RawTable&& other) noexcept {
    swap(other);
    return *this;
  }
  ~RawTable();

  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  /// The bytes of the buckets, without the items and the few overflow buckets.
  [[nodiscard]] size_t bucket_bytes() const;

 protected:
  friend class Prefetcher;

  /// One cache line: a byte of each item's hash, then 48-bit pointers to the items.
  struct alignas(64) Bucket {
    static constexpr int kSlots = 8;
    static constexpr size_t kPointerBytes = 6;
    static constexpr uint64_t kEveryByte = 0x0101010101010101;
    static_assert(std::endian::native == std::endian::little);

    /// The top bit of each byte whose slot holds `tag`; 0 is the tag of a free slot. All eight
    /// compare at once in a plain register, so no processor needs a path of its own.
    [[nodiscard]] uint64_t matching(uint8_t tag) const {
      constexpr uint64_t kLowBits = 0x7f * kEveryByte;
      const uint64_t difference = std::bit_cast<uint64_t>(tags) ^ (tag * kEveryByte);
      return ~(((difference & kLowBits) + kLowBits) | difference | kLowBits);
    }
    [[nodiscard]] uint64_t occupied() const { return matching(0) ^ (0x80 * kEveryByte); }
    static int first_slot(uint64_t matches) { return std::countr_zero(matches) / 8; }

    [[nodiscard]] void* item(int slot) const {
      // A whole word that ends with the pointer; it starts inside the bucket even for slot 0.
      uint64_t word = 0;
      const char* end = reinterpret_cast<const char*>(this) + kSlots + (slot + 1) * kPointerBytes;
      std::memcpy(&word, end - sizeof word, sizeof word);
      return reinterpret_cast<void*>(word >> 16);
    }
    void set_item(int slot, const void* item);
    void prefetch_all() const;

    std::array<uint8_t, kSlots> tags;
    std::array<char, kSlots * kPointerBytes> pointers;
    Bucket* overflow;
  };

  template <class Matches>
  void* find(uint64_t hash, Matches matches) const {
    if (empty()) return nullptr;
    for (const Bucket* bucket = &bucket_at(position_of(hash)); bucket; bucket = bucket->overflow) {
      for (uint64_t rest = bucket->matching(tag_of(hash)); rest != 0; rest &= rest - 1) {
        void* item = bucket->item(Bucket::first_slot(rest));
        if (matches(item)) [[likely]]
          return item;
      }
    }
    return nullptr;
  }

  void insert(const void* item, uint64_t hash, HashOf hash_of);
  void erase(const void* item, uint64_t hash, HashOf hash_of);
  void replace(const void* item, const void* successor, uint64_t hash);
  TableCursor scan(TableCursor cursor, FunctionRef<void(void*)> visit) const;
  void* pick(Random& random) const;
  TableCursor defragment(TableCursor cursor, FunctionRef<void*(void*)> move);

 private:
  struct Array {
    Bucket* buckets = nullptr;
    uint32_t count = 0;

    /// Left uncleared: touching a large array all at once would be the pause that steps avoid.
    static Array allocate(uint32_t count);
    void release() const;
    [[nodiscard]] uint32_t index_of(uint64_t position) const { return (position * count) >> 32; }
    [[nodiscard]] uint64_t start_of(uint64_t index) const {
      return ((index << 32) + count - 1) / count;
    }
  };

  /// Items at positions below `boundary` have moved to `target`.
  struct Resize {
    Array target;
    uint64_t boundary = 0;
    uint32_t cleared = 0;
  };

  static uint64_t position_of(uint64_t hash) { return hash >> 32; }
  static uint8_t tag_of(uint64_t hash) { return static_cast<uint8_t>(hash) | ((hash & 0xff) == 0); }

  [[nodiscard]] Array array_at(uint64_t position) const {
    if (resize_ && position < resize_->boundary) [[unlikely]]
      return resize_->target;
    return {buckets_, bucket_count_};
  }
  [[nodiscard]] Bucket& bucket_at(uint64_t position) const {
    const Array array = array_at(position);
    return array.buckets[array.index_of(position)];
  }

  [[nodiscard]] TableCursor cursor_after(TableCursor cursor) const;
  static void place(Bucket& head, const void* item, uint64_t hash);
  static void visit_chain(const Bucket& head, FunctionRef<void(void*)> visit);
  static void free_overflow(Bucket& head);
  void rebalance(HashOf hash_of);
  void move_next_bucket(HashOf hash_of);
  void swap(RawTable& other) noexcept;

  Bucket* buckets_ = nullptr;
  uint32_t bucket_count_ = 0;
  uint32_t size_ = 0;
  std::unique_ptr<Resize> resize_;
};

/// A hash table of pointers to items that have a `std::string_view key() const`. It does not own
/// them. It resizes a few buckets at a time, inside insert() and erase(), so no call is slow.
template <class Item>
class Table : public RawTable {
 public:
  [[nodiscard]] Item* find(std::string_view key) const { return find(key, hash_bytes(key)); }
  [[nodiscard]] Item* find(std::string_view key, uint64_t hash) const {
    return typed(RawTable::find(hash, [key](void* item) { return typed(item)->key() == key; }));
  }

  /// No item with the same key may be present.
  void insert(Item* item) { insert(item, hash_of(item)); }
  void insert(Item* item, uint64_t hash) { RawTable::insert(item, hash, hash_of); }

  /// The item must be present.
  void erase(const Item* item) { erase(item, hash_of(item)); }
  void erase(const Item* item, uint64_t hash) { RawTable::erase(item, hash, hash_of); }

  /// Puts `successor`, which has the same key, in the place of `item`.
  void replace(const Item* item, Item* successor) { replace(item, successor, hash_of(successor)); }
  void replace(const Item* item, Item* successor, uint64_t hash) {
    RawTable::replace(item, successor, hash);
  }

  /// Visits one bucket's items and returns the next cursor. An item present for a whole scan is
  /// visited, and more than once only if the table shrank or grew meanwhile. `visit` must not
  /// change the table, but may free the item if the table is about to be dropped.
  TableCursor scan(TableCursor cursor, FunctionRef<void(Item*)> visit) const {
    return RawTable::scan(cursor, [visit](void* item) { visit(typed(item)); });
  }

  /// As scan(), but it moves the buckets out of slabs with gaps, and `move` returns the address
  /// that the item has from now on.
  TableCursor defragment(TableCursor cursor, FunctionRef<Item*(Item*)> move) {
    return RawTable::defragment(cursor, [move](void* item) -> void* { return move(typed(item)); });
  }

  void for_each(FunctionRef<void(Item*)> visit) const {
    for (TableCursor cursor = scan(0, visit); cursor != 0;) cursor = scan(cursor, visit);
  }

  /// An item chosen evenly at random, or null if there is none.
  [[nodiscard]] Item* pick(Random& random) const { return typed(RawTable::pick(random)); }

 private:
  static Item* typed(void* item) { return static_cast<Item*>(item); }
  static uint64_t hash_of(const void* item) {
    return hash_bytes(static_cast<const Item*>(item)->key());
  }
};

}  // namespace picket::node
