#pragma once

#include <string>
#include <string_view>

namespace picket {

/// `bytes`, with U+FFFD for each sequence that is not UTF-8. JSON and Prometheus's format allow
/// nothing else.
std::string as_utf8(std::string_view bytes);

}  // namespace picket
