#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/time.hpp"
#include "common/catalog/command.hpp"

namespace picket::catalog {

/// The timeout among the arguments of a command that can block.
struct BlockTimeout {
  /// Nothing if these arguments cannot block. A malformed timeout counts as endless: judging it is
  /// up to the node, and a wrong guess here must not block a shared link.
  static std::optional<BlockTimeout> find(const Command& command, Args args);

  /// The argument that makes the command wait for `time`, or for the least time if none is left.
  [[nodiscard]] std::string text_for(Duration time) const;

  size_t index = 0;
  bool in_seconds = false;
  Duration length{};  ///< Zero is for ever.
};

/// Where the stream names of XREAD are; the id of each is as many places further as there are
/// streams. Empty if the arguments are malformed.
std::vector<size_t> stream_positions(const Command& command, Args args);

}  // namespace picket::catalog
