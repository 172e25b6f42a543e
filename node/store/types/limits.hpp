#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace picket::node {

/// How large a hash, set or sorted set may grow and stay packed.
struct PackLimit {
  /// Larger settings count as these, which keep a packed block within what its header can count.
  static constexpr size_t kMostEntries = 16 * 1024;
  static constexpr size_t kLongestValue = 32 * 1024;

  size_t entries = 128;
  size_t value = 64;

  [[nodiscard]] bool allows(size_t count, size_t length = 0) const {
    return count <= std::min(entries, kMostEntries) && length <= std::min(value, kLongestValue);
  }
};

/// The settings that choose between each container's forms, with Redis's defaults.
struct ContainerLimits {
  PackLimit hash{.entries = 512};
  PackLimit set;
  PackLimit sorted_set;
  size_t integer_set_entries = 512;
  /// The elements in a list's chunk, or -1 to -5 for 4 KB to 64 KB.
  int64_t list_chunk = -2;
};

}  // namespace picket::node
