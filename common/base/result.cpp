#include "common/base/result.hpp"

namespace picket {

Error::Error(std::string_view message) : message_(new std::string{message}) {}

void Error::discard(const std::string* message) { delete message; }

Error format_error(fmt::string_view format, fmt::format_args values) {
  return Error{fmt::vformat(format, values)};
}

}  // namespace picket
