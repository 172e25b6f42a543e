#pragma once

#include <string>
#include <vector>

#include "cli/drill/scenario.hpp"

namespace picket::cli {

/// The counts of broken promises, as a phrase.
std::string describe_violations(const Trial& trial);

/// A drill's outcome, for a terminal, a program or a browser.
struct DrillReport {
  std::vector<Trial> trials;
  Millis max_outage{};  ///< Zero: no limit.
  std::string error;    ///< Why the drill ended early, if it did.

  [[nodiscard]] bool passed(const Trial& trial) const;
  [[nodiscard]] bool passed() const;
  /// One sentence.
  [[nodiscard]] std::string verdict() const;
  /// A heading, then a row for each trial.
  [[nodiscard]] std::vector<std::vector<std::string>> rows() const;

  [[nodiscard]] std::string json() const;
  /// One page that needs no other file.
  [[nodiscard]] std::string html() const;
};

}  // namespace picket::cli
