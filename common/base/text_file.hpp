#pragma once

#include <string>
#include <string_view>

#include "common/base/result.hpp"

/// What editors and web pages do to configuration files.
namespace picket {

/// `text` without its byte-order mark. Fails if it is not UTF-8, or if its lines end with CR alone,
/// which would make all of it one line, and perhaps one comment.
Result<std::string_view> as_lines(std::string_view path, std::string_view text);

/// To follow an error about `text`: names a line with a no-break space, which nobody can see.
std::string no_break_space_hint(std::string_view text);

}  // namespace picket
