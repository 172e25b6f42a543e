#include "node/store/table.hpp"

#include <algorithm>

#include "common/base/check.hpp"
#include "node/store/prefetch.hpp"
#include "node/store/slabs.hpp"

namespace picket::node {
namespace {

constexpr uint64_t kPositions = uint64_t{1} << 32;

// Items for each bucket of eight slots. Fuller buckets overflow often; emptier ones waste memory.
constexpr uint64_t kGrowAbove = 8;
constexpr uint64_t kShrinkBelow = 2;
constexpr uint64_t kAfterResize = 6;

// A small table resizes in one go, so it never keeps two arrays while it sits idle.
constexpr uint32_t kResizeAtOnce = 32;
constexpr uint32_t kBucketsPerStep = 4;
constexpr uint32_t kBucketsAhead = 4;

}  // namespace

void RawTable::Bucket::set_item(int slot, const void* item) {
  const auto address = reinterpret_cast<uint64_t>(item);
  INVARIANT(address >> (8 * kPointerBytes) == 0);
  std::memcpy(&pointers[slot * kPointerBytes], &address, kPointerBytes);
}

void RawTable::Bucket::prefetch_all() const {
  // Where a usual key ends, which is often on the next line.
  constexpr int kEndOfKey = 40;
  for (uint64_t rest = occupied(); rest != 0; rest &= rest - 1) {
    const auto* start = static_cast<const char*>(item(first_slot(rest)));
    prefetch(start);
    prefetch(start + kEndOfKey);
  }
  if (overflow != nullptr) prefetch(overflow);
}

RawTable::Array RawTable::Array::allocate(uint32_t count) {
  return {static_cast<Bucket*>(slabs::allocate(count * sizeof(Bucket))), count};
}

void RawTable::Array::release() const {
  if (buckets != nullptr) slabs::release(buckets, count * sizeof(Bucket));
}

RawTable::~RawTable() {
  const uint32_t moved = resize_ ? Array{buckets_, bucket_count_}.index_of(resize_->boundary) : 0;
  for (uint32_t i = moved; i < bucket_count_; ++i) free_overflow(buckets_[i]);
  Array{buckets_, bucket_count_}.release();
  if (!resize_) return;
  for (uint32_t i = 0; i < resize_->cleared; ++i) free_overflow(resize_->target.buckets[i]);
  resize_->target.release();
}

size_t RawTable::bucket_bytes() const {
  return (size_t{bucket_count_} + (resize_ ? resize_->target.count : 0)) * sizeof(Bucket);
}

void RawTable::insert(const void* item, uint64_t hash, HashOf hash_of) {
  INVARIANT(size_ < UINT32_MAX);
  if (buckets_ == nullptr) {
    buckets_ = new (Array::allocate(1).buckets) Bucket{};
    bucket_count_ = 1;
  }
  place(bucket_at(position_of(hash)), item, hash);
  ++size_;
  rebalance(hash_of);
}

void RawTable::erase(const void* item, uint64_t hash, HashOf hash_of) {
  Bucket* previous = nullptr;
  for (Bucket* bucket = &bucket_at(position_of(hash));; bucket = bucket->overflow) {
    INVARIANT(bucket != nullptr);
    for (uint64_t rest = bucket->matching(tag_of(hash)); rest != 0; rest &= rest - 1) {
      const int slot = Bucket::first_slot(rest);
      if (bucket->item(slot) != item) continue;
      bucket->tags[slot] = 0;
      if (previous != nullptr && bucket->occupied() == 0) {
        previous->overflow = bucket->overflow;
        Array{bucket, 1}.release();
      }
      if (--size_ > 0) return rebalance(hash_of);
      *this = RawTable{};
      return;
    }
    previous = bucket;
  }
}

void RawTable::replace(const void* item, const void* successor, uint64_t hash) {
  for (Bucket* bucket = &bucket_at(position_of(hash));; bucket = bucket->overflow) {
    INVARIANT(bucket != nullptr);
    for (uint64_t rest = bucket->matching(tag_of(hash)); rest != 0; rest &= rest - 1) {
      const int slot = Bucket::first_slot(rest);
      if (bucket->item(slot) == item) return bucket->set_item(slot, successor);
    }
  }
}

TableCursor RawTable::scan(TableCursor cursor, FunctionRef<void(void*)> visit) const {
  if (empty()) return 0;
  visit_chain(bucket_at(cursor), visit);
  return cursor_after(cursor);
}

TableCursor RawTable::defragment(TableCursor cursor, FunctionRef<void*(void*)> move) {
  if (empty()) return 0;
  if (cursor == 0 && !resize_)
    buckets_ = slabs::defragment(buckets_, bucket_count_ * sizeof(Bucket));
  for (Bucket* bucket = &bucket_at(cursor); bucket != nullptr; bucket = bucket->overflow) {
    bucket->prefetch_all();
    for (uint64_t rest = bucket->occupied(); rest != 0; rest &= rest - 1) {
      const int slot = Bucket::first_slot(rest);
      bucket->set_item(slot, move(bucket->item(slot)));
    }
    if (bucket->overflow != nullptr)
      bucket->overflow = slabs::defragment(bucket->overflow, sizeof(Bucket));
  }
  return cursor_after(cursor);
}

TableCursor RawTable::cursor_after(TableCursor cursor) const {
  const Array array = array_at(cursor);
  uint64_t next = array.start_of(array.index_of(cursor) + 1);
  if (array.buckets != buckets_) next = std::min(next, resize_->boundary);
  return static_cast<TableCursor>(next % kPositions);
}

void* RawTable::pick(Random& random) const {
  if (empty()) return nullptr;
  // Drawing a rank that most buckets do not have, and trying again, evens out their fill.
  constexpr uint64_t kRanks = 12;
  while (true) {
    const Bucket& head = bucket_at(position_of(random.next()));
    uint64_t count = 0;
    visit_chain(head, [&](void*) { ++count; });
    uint64_t rank = random.below(bucket_count_ == 1 ? count : std::max(count, kRanks));
    if (rank >= count) continue;
    void* picked = nullptr;
    visit_chain(head, [&](void* item) { picked = rank-- == 0 ? item : picked; });
    return picked;
  }
}

void RawTable::place(Bucket& head, const void* item, uint64_t hash) {
  Bucket* bucket = &head;
  while (bucket->matching(0) == 0) {
    if (bucket->overflow == nullptr) bucket->overflow = new (Array::allocate(1).buckets) Bucket{};
    bucket = bucket->overflow;
  }
  const int slot = Bucket::first_slot(bucket->matching(0));
  bucket->tags[slot] = tag_of(hash);
  bucket->set_item(slot, item);
}

void RawTable::visit_chain(const Bucket& head, FunctionRef<void(void*)> visit) {
  for (const Bucket* bucket = &head; bucket != nullptr; bucket = bucket->overflow) {
    bucket->prefetch_all();
    for (uint64_t rest = bucket->occupied(); rest != 0; rest &= rest - 1) {
      visit(bucket->item(Bucket::first_slot(rest)));
    }
  }
}

void RawTable::free_overflow(Bucket& head) {
  while (Bucket* next = head.overflow) {
    head.overflow = next->overflow;
    Array{next, 1}.release();
  }
}

void RawTable::rebalance(HashOf hash_of) {
  if (!resize_) {
    const bool crowded = size_ > kGrowAbove * bucket_count_;
    const bool sparse = size_ < kShrinkBelow * bucket_count_ && bucket_count_ > 1;
    if (!crowded && !sparse) [[likely]]
      return;
    const auto count = static_cast<uint32_t>(size_ / kAfterResize + 1);
    resize_ = std::make_unique<Resize>(Resize{.target = Array::allocate(count)});
  }
  const uint32_t steps = bucket_count_ <= kResizeAtOnce ? kResizeAtOnce : kBucketsPerStep;
  for (uint32_t step = 0; step < steps && resize_; ++step) move_next_bucket(hash_of);
}

void RawTable::move_next_bucket(HashOf hash_of) {
  const Array source{buckets_, bucket_count_};
  const Array target = resize_->target;
  const uint32_t index = source.index_of(resize_->boundary);
  resize_->boundary = source.start_of(index + 1);
  while (resize_->cleared <= target.index_of(resize_->boundary - 1)) {
    target.buckets[resize_->cleared++] = Bucket{};
  }
  // Rehashing reads every item, so those of later buckets are called for now.
  for (uint32_t ahead = index == 0 ? 0 : kBucketsAhead;
       ahead <= kBucketsAhead && index + ahead < source.count; ++ahead) {
    for (const Bucket* later = &source.buckets[index + ahead]; later; later = later->overflow) {
      later->prefetch_all();
    }
  }
  visit_chain(source.buckets[index], [&](void* item) {
    const uint64_t hash = hash_of(item);
    place(target.buckets[target.index_of(position_of(hash))], item, hash);
  });
  free_overflow(source.buckets[index]);

  if (resize_->boundary < kPositions) return;
  source.release();
  buckets_ = target.buckets;
  bucket_count_ = target.count;
  resize_.reset();
}

void RawTable::swap(RawTable& other) noexcept {
  std::swap(buckets_, other.buckets_);
  std::swap(bucket_count_, other.bucket_count_);
  std::swap(size_, other.size_);
  std::swap(resize_, other.resize_);
}

}  // namespace picket::node
