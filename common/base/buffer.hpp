#pragma once

#include <cstddef>
#include <cstring>
#include <string_view>
#include <utility>

namespace picket {

/// A queue of bytes in one block: append at the back, consume at the front. Its memory is outside
/// memory::used(), so traffic never causes eviction.
class Buffer {
 public:
  Buffer() = default;
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer();

  [[nodiscard]] std::string_view view() const { return {head_, size()}; }
  [[nodiscard]] char* data() { return head_; }
  [[nodiscard]] size_t size() const { return tail_ - head_; }
  [[nodiscard]] bool empty() const { return head_ == tail_; }
  [[nodiscard]] size_t capacity() const { return limit_ - block_; }
  [[nodiscard]] size_t room() const { return limit_ - tail_; }

  /// Returns at least `bytes` of room at the back, for commit(). The only call that moves bytes.
  char* reserve(size_t bytes) {
    if (room() < bytes) [[unlikely]]
      make_room(bytes);
    return tail_;
  }
  void commit(size_t bytes) { tail_ += bytes; }
  void commit_to(char* end) { tail_ = end; }

  void append(std::string_view bytes) {
    if (bytes.empty()) return;
    std::memcpy(reserve(bytes.size()), bytes.data(), bytes.size());
    commit(bytes.size());
  }
  void insert(size_t at, std::string_view bytes);

  void consume(size_t bytes) { head_ += bytes; }
  void truncate(size_t size) { tail_ = head_ + size; }
  void clear() { head_ = tail_ = block_; }

  /// If empty, starts again at the front, and gives up a block larger than `keep`.
  void recycle(size_t keep);

  void swap(Buffer& other) noexcept {
    std::swap(block_, other.block_);
    std::swap(head_, other.head_);
    std::swap(tail_, other.tail_);
    std::swap(limit_, other.limit_);
  }

 private:
  void make_room(size_t bytes);

  char* block_ = nullptr;
  char* head_ = nullptr;
  char* tail_ = nullptr;
  char* limit_ = nullptr;
};

}  // namespace picket
