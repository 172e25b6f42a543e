#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "common/base/text.hpp"

/// A string as an array of bits. Bit 0 is the highest of the first byte, and bits past the end read
/// as zero. A function that writes needs the bytes to be there.
namespace picket::node::bits {

bool get(std::string_view bytes, uint64_t bit);
void set(std::span<char> bytes, uint64_t bit, bool value);

/// From `first` to `last`, both included and both inside the string.
struct Range {
  uint64_t first = 0;
  uint64_t last = 0;
};

uint64_t count(std::string_view bytes, Range range);
/// The first bit that equals `value`.
std::optional<uint64_t> find(std::string_view bytes, Range range, bool value);

enum class Operation : uint8_t {
  And,
  Or,
  Xor,
  Not,
  Diff,   ///< In the first source, and in no other.
  Diff1,  ///< In another, and not in the first.
  AndOr,  ///< In the first, and in another.
  One,    ///< In exactly one.
};

/// Fills `result`, which starts as zeros and is as long as the longest source. Not has one source.
void combine(Operation operation, Args sources, std::span<char> result);

enum class Overflow : uint8_t { Wrap, Saturate, Fail };

/// An integer of 1 to 64 bits (63 if unsigned) at any offset, highest bit first.
struct Field {
  /// Holds the sum of any two values.
  using Wide = __int128_t;

  [[nodiscard]] int64_t read(std::string_view bytes) const;
  void write(std::span<char> bytes, int64_t value) const;
  /// What the field would hold for `value`; null if that overflows and `overflow` is Fail.
  [[nodiscard]] std::optional<int64_t> fit(Wide value, Overflow overflow) const;

  uint64_t offset = 0;
  unsigned width = 0;
  bool is_signed = false;
};

}  // namespace picket::node::bits
