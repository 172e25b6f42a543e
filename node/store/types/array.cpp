#include "node/store/types/array.hpp"

#include <algorithm>
#include <bit>

#include "common/base/check.hpp"
#include "node/store/types/bytes.hpp"

namespace picket::node {
namespace {

uint64_t page_start(uint64_t index) { return index - index % SparseArray::kPageSize; }

uint64_t highest_bit(uint64_t bits) { return std::bit_width(bits) - 1; }

}  // namespace

SparseArray::Cell::Cell(std::string_view value) {
  if (value.size() < word_.size()) {
    word_[0] = static_cast<char>(value.size() << 1 | 1);
    std::ranges::copy(value, word_.begin() + 1);
    return;
  }
  char* text = new char[bytes::text_size(value)];
  bytes::put_text(text, value);
  word_ = std::bit_cast<decltype(word_)>(text);
}

SparseArray::Cell::~Cell() {
  if (!is_inline()) delete[] std::bit_cast<char*>(word_);
}

std::string_view SparseArray::Cell::view() const {
  if (is_inline()) return {word_.data() + 1, static_cast<size_t>(word_[0] >> 1)};
  return bytes::text_at(std::bit_cast<char*>(word_));
}

size_t SparseArray::Cell::outside_bytes() const {
  return is_inline() ? 0 : bytes::text_size(view());
}

size_t SparseArray::Page::rank(uint64_t offset) const {
  return std::popcount(present & ((uint64_t{1} << offset) - 1));
}

uint64_t SparseArray::Page::within(uint64_t start, uint64_t first, uint64_t last) const {
  const uint64_t low = std::max(first, start) - start;
  const uint64_t high = std::min(last - start, kPageSize - 1);
  return present & (UINT64_MAX << low) & (UINT64_MAX >> (kPageSize - 1 - high));
}

std::optional<std::string_view> SparseArray::get(uint64_t index) const {
  const auto found = pages_.find(page_start(index));
  const uint64_t offset = index % kPageSize;
  if (found == pages_.end() || !found->second.has(offset)) return std::nullopt;
  return found->second.cells[found->second.rank(offset)].view();
}

bool SparseArray::set(uint64_t index, std::string_view value) {
  INVARIANT(index <= kLastIndex);
  Cell cell{value};
  outside_bytes_ += cell.outside_bytes();
  // The hint makes appending take constant time.
  Page& page = pages_.try_emplace(pages_.end(), page_start(index))->second;
  const uint64_t offset = index % kPageSize;
  const auto place = std::next(page.cells.begin(), page.rank(offset));
  if (page.has(offset)) {
    outside_bytes_ -= place->outside_bytes();
    *place = std::move(cell);
    return false;
  }
  page.cells.insert(place, std::move(cell));
  page.present |= uint64_t{1} << offset;
  ++size_;
  return true;
}

size_t SparseArray::erase(uint64_t first, uint64_t last) {
  const size_t before = size_;
  for (auto next = pages_.lower_bound(page_start(first));
       next != pages_.end() && next->first <= last;) {
    Page& page = next->second;
    if (const uint64_t bits = page.within(next->first, first, last)) {
      const auto begin = std::next(page.cells.begin(), page.rank(std::countr_zero(bits)));
      const auto end = begin + std::popcount(bits);
      for (auto cell = begin; cell != end; ++cell) outside_bytes_ -= cell->outside_bytes();
      page.cells.erase(begin, end);
      page.present &= ~bits;
      size_ -= std::popcount(bits);
      if (page.cells.size() < page.cells.capacity() / 4) page.cells.shrink_to_fit();
    }
    next = page.present == 0 ? pages_.erase(next) : std::next(next);
  }
  return before - size_;
}

void SparseArray::walk(uint64_t from, uint64_t to, Visit visit) const {
  const bool upwards = from <= to;
  const uint64_t first = std::min(from, to);
  const uint64_t last = std::max(from, to);
  auto begin = pages_.lower_bound(page_start(first));
  for (auto end = pages_.upper_bound(last); begin != end;) {
    const auto& [start, page] = upwards ? *begin++ : *--end;
    for (uint64_t bits = page.within(start, first, last); bits != 0;) {
      const uint64_t offset = upwards ? std::countr_zero(bits) : highest_bit(bits);
      if (!visit(start + offset, page.cells[page.rank(offset)].view())) return;
      bits ^= uint64_t{1} << offset;
    }
  }
}

uint64_t SparseArray::length() const {
  if (pages_.empty()) return 0;
  const auto& [start, page] = *pages_.rbegin();
  return start + highest_bit(page.present) + 1;
}

size_t SparseArray::memory_usage() const {
  constexpr size_t kTreeNode = 32;
  return sizeof *this + pages_.size() * (kTreeNode + sizeof(decltype(pages_)::value_type)) +
         size_ * sizeof(Cell) + outside_bytes_;
}

std::unique_ptr<Object> SparseArray::clone() const { return std::make_unique<SparseArray>(*this); }

}  // namespace picket::node
