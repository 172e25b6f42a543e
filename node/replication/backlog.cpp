#include "node/replication/backlog.hpp"

#include <algorithm>

#include "common/base/check.hpp"

namespace picket::node::repl {

void Backlog::append(std::string_view bytes, OnEvict on_evict) {
  const Offset new_end = end_ + bytes.size();
  const Offset new_start = new_end - std::min<Offset>(new_end - start_, capacity());
  while (start_ < std::min(new_start, end_)) {
    const std::string_view old = read(start_, new_start - start_);
    on_evict(start_, old);
    start_ += old.size();
  }
  if (new_start > end_) {
    on_evict(end_, bytes.substr(0, new_start - end_));
    bytes.remove_prefix(new_start - end_);
    reset(new_start);
  }
  while (!bytes.empty()) {
    const size_t at = end_ % capacity();
    const size_t copied = bytes.copy(ring_.data() + at, capacity() - at);
    bytes.remove_prefix(copied);
    end_ += copied;
  }
}

void Backlog::resize(size_t capacity, OnEvict on_evict) {
  if (capacity == this->capacity()) return;
  Backlog resized;
  resized.ring_.reserve(capacity);
  resized.ring_.commit(capacity);
  resized.reset(start_);
  while (resized.end_ < end_) resized.append(read(resized.end_, SIZE_MAX), on_evict);
  *this = std::move(resized);
}

std::string_view Backlog::read(Offset from, size_t limit) const {
  INVARIANT(start_ <= from && from <= end_);
  if (from == end_) return {};
  return ring_.view().substr(from % capacity(), std::min<Offset>(limit, end_ - from));
}

}  // namespace picket::node::repl
