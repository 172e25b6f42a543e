#pragma once

#include <string>
#include <string_view>

namespace picket::cli {

/// What `--help` says below the usage line: what the command does, and examples. `command` is a
/// subcommand's name, or "picket".
std::string help_notes(std::string_view command);

}  // namespace picket::cli
