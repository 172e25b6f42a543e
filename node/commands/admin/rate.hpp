#pragma once

#include <vector>

#include "common/base/time.hpp"

namespace picket::node {

/// How fast a counter has grown over its last few samples.
class Rate {
 public:
  void sample(uint64_t total, Instant now);
  [[nodiscard]] double per_second() const;

 private:
  static constexpr size_t kSamples = 16;

  std::vector<std::pair<uint64_t, Instant>> samples_;
};

}  // namespace picket::node
