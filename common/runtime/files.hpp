#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/base/result.hpp"

/// Small files that are read and written whole, such as a configuration. Every Error names the path
/// and the cause. Any thread.
namespace picket::runtime {

/// Fails for a file over 64 MB.
Result<std::string> read_file(const std::string& path);

/// After a crash the file has either its old content or `text`. It keeps its permissions; a new one
/// is its owner's alone.
Status replace_file(const std::string& path, std::string_view text);

/// Gives a descriptor that holds the folder's lock until it is closed, or none if another has it.
Result<std::optional<int>> lock_folder(const std::string& path);

}  // namespace picket::runtime
