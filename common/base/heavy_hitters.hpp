#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "common/base/text.hpp"

namespace picket {

/// Finds the names with the most weight in bounded memory, by the method of Misra and Gries.
/// Invariant: no total is too high, and none is too low by more than 2/kCapacity of all the weight.
class HeavyHitters {
 public:
  static constexpr size_t kCapacity = 2048;
  /// Names that agree in this many bytes count as one.
  static constexpr size_t kMaxNameBytes = 1024;

  void add(std::string_view name, uint64_t weight);
  /// The heaviest first. The names last until the next add().
  [[nodiscard]] std::vector<std::pair<std::string_view, uint64_t>> top(size_t count) const;

 private:
  struct Counter {
    uint64_t total = 0;   ///< Since the name last got a counter.
    uint64_t credit = 0;  ///< What make_room() has left of that.
  };

  void make_room();

  std::unordered_map<std::string, Counter, TextHash, std::equal_to<>> counters_;
};

}  // namespace picket
