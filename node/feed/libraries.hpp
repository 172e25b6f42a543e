#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/base/text.hpp"

namespace picket::node::feed {

/// A source's function libraries, worked out without running them. Its FUNCTION commands cannot
/// simply be repeated: the target may have libraries of its own, or from another primary.
struct Libraries {
  Status load(std::string_view code);
  Status load(const std::vector<std::string>& codes);
  /// Takes a FUNCTION command that has succeeded at the source.
  Status apply(Args words);

  std::map<std::string, std::string, std::less<>> code_by_name;
};

}  // namespace picket::node::feed
