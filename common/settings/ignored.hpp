#pragma once

#include <span>
#include <string_view>

/// The settings of Redis and Valkey that are accepted and have no effect. Names are in the form of
/// normal_name().
namespace picket::settings {

/// A setting whose loss an operator must not overlook.
struct Unhonoured {
  std::string_view name;    ///< A line of sentinel.conf is named like "sentinel sentinel-pass".
  std::string_view usual;   ///< The value that asks for nothing, and so gets no warning.
  std::string_view advice;  ///< What happens, and what to do instead.
};
std::span<const Unhonoured> unhonoured();

/// Glob patterns for those that tune what Picket lacks, or ask for what it does anyway.
std::span<const std::string_view> harmless_names();

bool is_ignored(std::string_view name);

/// Empty if nothing is lost by ignoring that value.
std::string_view advice_on(std::string_view name, std::string_view value);

}  // namespace picket::settings
