#include "node/store/types/packed.hpp"

#include "common/base/check.hpp"
#include "common/base/memory.hpp"

namespace picket::node {

template <bool kReversible>
BasicPacked<kReversible>::BasicPacked(const BasicPacked& other) {
  if (other.block_ == nullptr) return;
  const size_t total = sizeof(Header) + other.end();
  block_ = static_cast<Header*>(std::memcpy(::operator new(total), other.block_, total));
}

template <bool kReversible>
size_t BasicPacked<kReversible>::memory_usage() const {
  return block_ != nullptr ? memory::block_size(block_) : 0;
}

template <bool kReversible>
void BasicPacked<kReversible>::mark() {
  if (block_ == nullptr) splice(0, 0, 0, 0);
  block_->marked = true;
}

template <bool kReversible>
auto BasicPacked<kReversible>::offset_of(size_t index) const -> Offset {
  if constexpr (kReversible) {
    if (index > size() / 2) {
      Offset offset = end();
      for (size_t rest = size() - index; rest > 0; --rest) take_previous(offset);
      return offset;
    }
  }
  return skip(0, index);
}

template <bool kReversible>
auto BasicPacked<kReversible>::find(std::string_view item, size_t stride) const -> Offset {
  const Offset stop = end();
  for (Offset offset = 0; offset < stop; offset = skip(offset, stride)) {
    const std::string_view other = at(offset);
    if (other.size() != item.size()) continue;
    // Names tend to share their start, so the last byte saves most calls to memcmp.
    if (item.empty() || (other.back() == item.back() && other == item)) return offset;
  }
  return stop;
}

template <bool kReversible>
void BasicPacked<kReversible>::replace(Offset offset, size_t count, Items items) {
  size_t added = 0;
  for (const std::string_view item : items) added += footprint(item.size());
  char* out = splice(offset, skip(offset, count) - offset, added, size() - count + items.size());
  for (const std::string_view item : items) {
    out = bytes::put_text(out, item);
    if constexpr (kReversible) {
      out += bytes::length_size(item.size());
      bytes::put_length(out - 1, item.size(), -1);
    }
  }
}

template <bool kReversible>
void BasicPacked<kReversible>::move_tail(Offset offset, BasicPacked& other) {
  const size_t length = end() - offset;
  if (length == 0) return;
  size_t items = offset == 0 ? size() : 0;
  for (Offset rest = offset; offset != 0 && rest < end(); take(rest)) ++items;
  std::memcpy(other.splice(other.end(), 0, length, other.size() + items), data() + offset, length);
  splice(offset, length, 0, size() - items);
}

template <bool kReversible>
char* BasicPacked<kReversible>::splice(Offset offset, size_t removed, size_t added,
                                       size_t items_after) {
  constexpr size_t kExactFit = 256;
  constexpr size_t kGrowingUpTo = 64 * 1024;
  const size_t tail = end() - offset - removed;
  const size_t length = offset + added + tail;
  INVARIANT(length <= INT32_MAX && items_after <= kMaxItems);

  const size_t needed = sizeof(Header) + length;
  const size_t capacity = memory_usage();
  const bool wasteful = removed > added && capacity > kExactFit && needed < capacity / 2;
  if (needed > capacity || wasteful) {
    // Small blocks are many, so they get no slack; larger ones would be copied too often.
    const size_t slack = needed > kExactFit && needed < kGrowingUpTo ? needed / 16 : 0;
    BasicPacked moved;
    moved.block_ = new (::operator new(needed + slack)) Header{.marked = marked()};
    if (block_ != nullptr) {
      std::memcpy(moved.data(), data(), offset);
      std::memcpy(moved.data() + offset + added, data() + offset + removed, tail);
    }
    std::swap(block_, moved.block_);
  } else if (added != removed) {
    std::memmove(data() + offset + added, data() + offset + removed, tail);
  }
  block_->bytes = length;
  block_->items = items_after;
  return data() + offset;
}

template class BasicPacked<false>;
template class BasicPacked<true>;

}  // namespace picket::node
