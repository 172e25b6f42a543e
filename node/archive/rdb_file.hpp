#pragma once

#include <map>

#include "node/archive/cut.hpp"

namespace picket::node::archive {

struct RdbFacts {
  uint64_t keys = 0;
  uint64_t bytes = 0;
  /// How many keys have each type that Redis has only in a module, or not at all.
  std::map<std::string_view, uint64_t> module_keys;
};

/// Writes a cut that is loaded as one RDB file, and syncs it.
Result<RdbFacts> write_rdb(Cut& cut, const io::File& file, UnixMillis now, bool with_module_keys);

}  // namespace picket::node::archive
