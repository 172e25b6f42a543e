#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace picket::node {

/// The name of a stream entry. No entry has the id 0-0, so it also stands for "none".
struct StreamId {
  uint64_t millis = 0;
  uint64_t sequence = 0;

  static constexpr StreamId max() { return {UINT64_MAX, UINT64_MAX}; }

  [[nodiscard]] bool is_zero() const { return millis == 0 && sequence == 0; }
  [[nodiscard]] std::string text() const;

  /// Its neighbours, which the largest and the smallest id each lack one of.
  [[nodiscard]] std::optional<StreamId> next() const;
  [[nodiscard]] std::optional<StreamId> previous() const;

  auto operator<=>(const StreamId&) const = default;
};

/// StreamId::text() without an allocation.
class StreamIdText {
 public:
  explicit StreamIdText(StreamId id);
  operator std::string_view() const { return {chars_.data(), size_}; }

 private:
  static constexpr size_t kDigits = 20;
  std::array<char, 2 * kDigits + 1> chars_;
  size_t size_;
};

}  // namespace picket::node
