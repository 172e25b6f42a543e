#pragma once

#include <memory>
#include <string_view>

#include "node/rdb/input.hpp"
#include "node/store/types/stream.hpp"

namespace picket::node::rdb {

/// Reads a stream in any of its five forms. `active_times` is the kActiveTimesAux that came before
/// it, if any.
Result<std::unique_ptr<Stream>> read_stream(Input& in, Tag form, std::string_view active_times);

}  // namespace picket::node::rdb
