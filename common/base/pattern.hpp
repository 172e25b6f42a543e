#pragma once

#include <string_view>

#include "common/base/result.hpp"

namespace picket {

/// Refuses a client's pattern if glob_match() could take too long over it. Plain text is searched
/// for in linear time, so only the parts that follow a star and have `?` or `[` are limited.
Status check_pattern(std::string_view pattern);

}  // namespace picket
