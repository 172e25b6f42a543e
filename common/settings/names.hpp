#pragma once

#include <span>
#include <string>
#include <string_view>

#include "common/settings/table.hpp"

/// The names that people write: Picket's, and Redis's older ones.
namespace picket::settings {

struct Alias {
  std::string_view alias;
  std::string_view name;
};
std::span<const Alias> aliases();

/// Lower case, with hyphens for underscores. The functions below take this form.
std::string normal_name(std::string_view written);

/// By name or alias; null if there is none.
const Setting* find(std::string_view name);

/// The setting that `name` is most likely a misspelling of, or empty.
std::string_view nearest_name(std::string_view name);

}  // namespace picket::settings
