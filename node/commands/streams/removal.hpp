#pragma once

#include <optional>

#include "node/commands/streams/common.hpp"

namespace picket::node {

/// What removing an entry does about the groups that have it pending, or have yet to read it.
enum class References : uint8_t {
  Keep,
  Delete,
  Spare,  ///< ACKED: such an entry stays.
};

/// Takes KEEPREF, DELREF or ACKED, if one comes next.
std::optional<References> take_references(Options& options);

/// Trims under DELREF or ACKED, and replicates that. Returns how many entries it removed.
size_t trim_with_references(Context& ctx, std::string_view key, Stream& stream,
                            const StreamTrim& trim, References references);

}  // namespace picket::node
