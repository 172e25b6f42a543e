#pragma once

#include <cstdint>
#include <string_view>

#include "node/store/entry.hpp"

/// Compares two keys by what clients can read from them, whatever their encodings. Any thread.
namespace picket::node {

/// The gravest way in which two keys differ.
enum class Difference : uint8_t {
  None,
  OnlyFirst,
  OnlySecond,
  Type,
  Value,
  Deadline,
  /// Only in what Redis does not keep equal on its own replicas: a stream's delivery counts, its
  /// consumers that have nothing pending, and its totals of past entries.
  Bookkeeping,
};

constexpr Difference value_unless(bool same) { return same ? Difference::None : Difference::Value; }

struct Tolerance {
  /// A key or a field that is due before this time counts as gone.
  UnixMillis horizon = 0;
  /// By how many milliseconds the deadlines of two keys may differ.
  UnixMillis slack = 0;
};

/// Null is an absent key. The times of a stream's deliveries and consumers are not compared.
Difference compare_keys(const Entry* first, const Entry* second, const Tolerance& tolerance);

}  // namespace picket::node
