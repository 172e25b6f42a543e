#include "cli/remote/progress.hpp"

#include <cstdio>

#include <fmt/core.h>

#include "common/runtime/clock.hpp"

namespace picket::cli {

bool ProgressLine::due() {
  const Instant now = runtime::now();
  if (now < next_) return false;
  next_ = now + 1s;
  return true;
}

void ProgressLine::print(std::string_view text) {
  fmt::print("{}\n", text);
  std::fflush(stdout);
}

}  // namespace picket::cli
