#include "common/base/utf8.hpp"

#include <boost/nowide/utf/convert.hpp>

namespace picket {

std::string as_utf8(std::string_view bytes) {
  return boost::nowide::utf::convert_string<char>(bytes.data(), bytes.data() + bytes.size());
}

}  // namespace picket
