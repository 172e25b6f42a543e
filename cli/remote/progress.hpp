#pragma once

#include <string_view>

#include "common/base/time.hpp"

namespace picket::cli {

/// Prints a line of progress at most once a second.
class ProgressLine {
 public:
  [[nodiscard]] bool due();
  static void print(std::string_view text);

 private:
  Instant next_;
};

}  // namespace picket::cli
