#pragma once

#include <string_view>

#include "common/base/result.hpp"
#include "node/store/types/json/value.hpp"

namespace picket::node::json {

/// JSON.SET's FPHA: rounds each array in `value` that holds only numbers to the format that is
/// named, such as FP16. After an Error, which is a reply, some may have been rounded.
Status round_arrays(Value& value, std::string_view format);

}  // namespace picket::node::json
