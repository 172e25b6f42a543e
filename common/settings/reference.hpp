#pragma once

#include <string>

#include "common/settings/settings.hpp"

namespace picket::settings {

/// A role's flags with their defaults and meanings, for --help.
std::string help_text(ProcessRole role);

/// Every setting as Markdown: the reference part of docs/reference/configuration.md.
std::string reference_page();

}  // namespace picket::settings
