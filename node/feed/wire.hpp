#pragma once

#include <cstdint>
#include <string_view>

/// What a primary and a reader say after PICKET TAIL; docs/internals/feed.md lists it.
namespace picket::node::feed {

inline constexpr uint64_t kWireVersion = 1;

/// The errors after which another try would not help.
inline constexpr std::string_view kGone = "GONE";
inline constexpr std::string_view kForked = "FORKED";

}  // namespace picket::node::feed
