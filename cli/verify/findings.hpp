#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "cli/remote/progress.hpp"
#include "common/base/result.hpp"
#include "node/store/comparison.hpp"

namespace picket::cli {

/// Counts and prints what a comparison of two sides finds. One thread.
class Findings {
 public:
  /// Further differences are only counted.
  static constexpr size_t kMostNamed = 1000;

  Findings(std::string first_side, std::string second_side)
      : first_(std::move(first_side)), second_(std::move(second_side)) {}

  /// For now, with room for the servers' clocks to differ from this one.
  static node::Tolerance tolerance(bool exact_deadlines);

  /// Counts a key that was compared, and shows progress now and then.
  void add(int db, std::string_view key, node::Difference difference);
  void add_key_problem(int db, std::string_view key, std::string_view problem);
  void add_library(std::string_view source, std::string_view problem);

  [[nodiscard]] uint64_t keys() const { return keys_; }
  /// Fails if anything differed.
  [[nodiscard]] Status verdict() const;

 private:
  void report(std::string line);

  std::string first_;
  std::string second_;
  uint64_t keys_ = 0;
  uint64_t differences_ = 0;
  /// SCAN may give a key twice.
  std::set<std::string> named_;
  ProgressLine progress_;
};

}  // namespace picket::cli
