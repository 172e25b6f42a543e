#pragma once

#include <span>
#include <vector>

#include "node/commands/json/path.hpp"
#include "node/store/types/json/document.hpp"

namespace picket::node::json {

/// A value that a path has found. It stays valid until a container that encloses it changes.
struct Match {
  const Value* value = nullptr;
  const Value* parent = nullptr;  ///< Null for the root.
  size_t depth = 0;               ///< How many containers enclose it.
};
using Matches = std::vector<Match>;

/// What the segments find, in the order of RFC 9535. It fails if that takes far more work than
/// reading the document a few times, or finds far more than the document holds. Both limits depend
/// on the data alone, so every copy decides alike.
Result<Matches> select(const Document& document, std::span<const Segment> segments);
inline Result<Matches> select(const Document& document, const Path& path) {
  return select(document, path.query.segments);
}

/// Leaves each value once, and none that another encloses.
void keep_outermost(Matches& matches);

/// The indexes of `matches` in an order in which changing one value moves none that is yet to come.
std::vector<size_t> deepest_first(const Matches& matches);

}  // namespace picket::node::json
