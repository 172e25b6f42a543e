#include "common/base/text_file.hpp"

#include <algorithm>

namespace picket {
namespace {

size_t line_number_at(std::string_view text, size_t position) {
  return 1 + std::ranges::count(text.substr(0, position), '\n');
}

}  // namespace

Result<std::string_view> as_lines(std::string_view path, std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  if (text.find('\0') != std::string_view::npos) {
    return fail("{} is not UTF-8 text; if it is UTF-16, save it again as UTF-8", path);
  }
  for (size_t at = text.find('\r'); at != std::string_view::npos; at = text.find('\r', at)) {
    at = text.find_first_not_of(" \t\r", at);
    if (at != std::string_view::npos && text[at] != '\n') {
      return fail("{}:{}: lines end with CR alone; save the file with LF or CRLF", path,
                  line_number_at(text, at));
    }
  }
  return text;
}

std::string no_break_space_hint(std::string_view text) {
  const size_t at = text.find("\xc2\xa0");
  if (at == std::string_view::npos) return {};
  return fmt::format(" (line {} has a no-break space)", line_number_at(text, at));
}

}  // namespace picket
