#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "node/store/object.hpp"

namespace picket::node {

/// Strings at 64-bit indexes, with gaps that cost nothing, and a cursor for appending. Indexes come
/// in pages, each with a bit for every index and a cell for every bit that is set.
/// Invariant: no page is empty.
class SparseArray final : public ObjectOf<SparseArray, Type::Array> {
 public:
  static constexpr uint64_t kLastIndex = UINT64_MAX - 1;
  static constexpr uint64_t kPageSize = 64;

  /// Returns whether to go on. It must not change the array.
  using Visit = FunctionRef<bool(uint64_t index, std::string_view value)>;

  [[nodiscard]] std::optional<std::string_view> get(uint64_t index) const;
  /// Returns whether the index was empty.
  bool set(uint64_t index, std::string_view value);
  /// Both ends are included. Returns how many elements there were.
  size_t erase(uint64_t first, uint64_t last);
  /// Visits the elements from `from` to `to`, both included; downwards if `to` is the lower.
  void walk(uint64_t from, uint64_t to, Visit visit) const;

  /// The highest index in use, plus one.
  [[nodiscard]] uint64_t length() const;
  [[nodiscard]] size_t page_count() const { return pages_.size(); }

  [[nodiscard]] std::string_view encoding() const override { return "sliced-array"; }
  [[nodiscard]] size_t size() const override { return size_; }
  [[nodiscard]] size_t memory_usage() const override;
  [[nodiscard]] std::unique_ptr<Object> clone() const override;

  /// One more than the index of the last append; 0 if there was none.
  uint64_t cursor = 0;

 private:
  /// A string in one word: up to seven bytes after an odd one that holds their number, or else a
  /// pointer to its length and bytes.
  class Cell {
   public:
    explicit Cell(std::string_view value);
    Cell(const Cell& other) : Cell(other.view()) {}
    Cell(Cell&& other) noexcept { std::swap(word_, other.word_); }
    Cell& operator=(Cell other) noexcept {
      std::swap(word_, other.word_);
      return *this;
    }
    ~Cell();

    [[nodiscard]] std::string_view view() const;
    [[nodiscard]] size_t outside_bytes() const;

   private:
    [[nodiscard]] bool is_inline() const { return (word_[0] & 1) != 0; }

    std::array<char, sizeof(char*)> word_{1};
  };

  struct Page {
    [[nodiscard]] bool has(uint64_t offset) const { return (present >> offset & 1) != 0; }
    /// How many cells come before the one at `offset`.
    [[nodiscard]] size_t rank(uint64_t offset) const;
    /// Which of its bits lie from `first` to `last`, if its first index is `start`.
    [[nodiscard]] uint64_t within(uint64_t start, uint64_t first, uint64_t last) const;

    uint64_t present = 0;
    std::vector<Cell> cells;
  };

  /// By their first index.
  std::map<uint64_t, Page> pages_;
  size_t size_ = 0;
  size_t outside_bytes_ = 0;
};

}  // namespace picket::node
