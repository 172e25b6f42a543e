#include "node/store/types/packed.hpp"

#include <bit>

#include "common/base/check.hpp"
#include "node/store/slabs.hpp"

namespace picket::node {

template <bool kReversible>
BasicPacked<kReversible>::BasicPacked(const BasicPacked& other) {
  if (other.block() == nullptr) return;
  std::memcpy(splice(0, 0, other.end(), other.size()), other.data(), other.end());
  block()->marked = other.marked();
}

template <bool kReversible>
BasicPacked<kReversible>::~BasicPacked() {
  if (block() != nullptr) slabs::release(block(), capacity_for(end()));
}

/// Small blocks are many, so they get no slack; larger ones would be copied too often without it.
template <bool kReversible>
size_t BasicPacked<kReversible>::capacity_for(size_t length) {
  constexpr size_t kExactFit = 256;
  const size_t needed = sizeof(Header) + length;
  const size_t step = needed <= kExactFit ? slabs::kStep : std::bit_floor(needed) / 4;
  return (needed + step - 1) & -step;
}

template <bool kReversible>
size_t BasicPacked<kReversible>::memory_usage() const {
  return block() != nullptr ? capacity_for(end()) : 0;
}

template <bool kReversible>
void BasicPacked<kReversible>::mark() {
  if (block() == nullptr) splice(0, 0, 0, 0);
  block()->marked = true;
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
void BasicPacked<kReversible>::defragment() {
  if (block() == nullptr) return;
  handle_.block = reinterpret_cast<uintptr_t>(slabs::defragment(block(), capacity_for(end())));
}

template <bool kReversible>
char* BasicPacked<kReversible>::splice(Offset offset, size_t removed, size_t added,
                                       size_t items_after) {
  const size_t tail = end() - offset - removed;
  const size_t length = offset + added + tail;
  INVARIANT(length <= INT32_MAX && items_after <= kMaxItems);

  if (const size_t capacity = capacity_for(length); capacity != memory_usage()) {
    BasicPacked moved;
    const auto* header = new (slabs::allocate(capacity)) Header{.marked = marked()};
    moved.handle_.block = reinterpret_cast<uintptr_t>(header);
    INVARIANT(moved.block() == header);
    if (block() != nullptr) {
      std::memcpy(moved.data(), data(), offset);
      std::memcpy(moved.data() + offset + added, data() + offset + removed, tail);
    }
    std::swap(handle_, moved.handle_);
  } else if (added != removed) {
    std::memmove(data() + offset + added, data() + offset + removed, tail);
  }
  block()->bytes = length;
  handle_.items = items_after;
  return data() + offset;
}

template class BasicPacked<false>;
template class BasicPacked<true>;

}  // namespace picket::node
