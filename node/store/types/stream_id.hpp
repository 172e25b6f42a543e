#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>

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

}  // namespace picket::node
