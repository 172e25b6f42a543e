#pragma once

#include <string>
#include <vector>

#include "node/audit/copy.hpp"
#include "node/audit/probe.hpp"

namespace picket::node::audit {

/// The ways in which a replica's data differs from a probe, each as a line for an operator.
struct Findings {
  static constexpr size_t kMostLines = 200;

  /// May exceed the number of lines.
  uint64_t count = 0;
  std::vector<std::string> lines;
};

/// `copy` must stand at the offset at which the probe was made. However much it differs, this takes
/// no more than a few times the work that the probe took.
Findings examine(const Copy& copy, const Probe& probe);

}  // namespace picket::node::audit
