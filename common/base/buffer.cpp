#include "common/base/buffer.hpp"

#include <algorithm>
#include <cstdlib>

#include "common/base/check.hpp"

namespace picket {

Buffer::~Buffer() { std::free(block_); }

void Buffer::insert(size_t at, std::string_view bytes) {
  if (bytes.empty()) return;
  reserve(bytes.size());
  std::memmove(head_ + at + bytes.size(), head_ + at, size() - at);
  std::memcpy(head_ + at, bytes.data(), bytes.size());
  commit(bytes.size());
}

void Buffer::recycle(size_t keep) {
  if (!empty()) return;
  if (capacity() > keep) *this = Buffer{};
  clear();
}

void Buffer::make_room(size_t bytes) {
  constexpr size_t kSmallestBlock = 256;
  const size_t held = size();
  // Sliding is worth it only when it frees at least as much as it copies.
  const bool slide = held + bytes <= capacity() && held <= static_cast<size_t>(head_ - block_);
  const size_t wanted = slide ? capacity() : std::max({held + bytes, 2 * held, kSmallestBlock});
  char* block = slide ? block_ : static_cast<char*>(std::malloc(wanted));
  INVARIANT(block != nullptr);
  if (held > 0) std::memcpy(block, head_, held);
  if (!slide) std::free(block_);
  block_ = head_ = block;
  tail_ = block + held;
  limit_ = block + wanted;
}

}  // namespace picket
