#pragma once

#include "common/base/time.hpp"
#include "node/feed/changes.hpp"

namespace picket::cli {

/// RFC 3339, or Unix seconds with a fraction.
Result<node::feed::Time> parse_time(std::string_view text);
/// RFC 3339 in UTC, to the microsecond.
std::string format_time(node::feed::Time time);
/// Such as 90s, 1h30m or 7d.
Result<Duration> parse_duration(std::string_view text);

}  // namespace picket::cli
