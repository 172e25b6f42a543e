#include "common/base/result.hpp"

namespace picket {

Error::Error(std::string_view message) : message_(std::make_unique<std::string>(message)) {}

void Error::discard() { message_.reset(); }

Error format_error(fmt::string_view format, fmt::format_args values) {
  return Error{fmt::vformat(format, values)};
}

}  // namespace picket
