#include "common/resp/writer.hpp"

#include <algorithm>
#include <array>

#include "common/base/numbers.hpp"

namespace picket::resp {

void Writer::boolean(bool value) {
  resp3() ? raw(value ? "#t\r\n" : "#f\r\n") : integer(value ? 1 : 0);
}

void Writer::real(double value) {
  const NumberText text{value};
  resp3() ? line(',', text) : bulk(text);
}

void Writer::verbatim(std::string_view text) {
  if (!resp3()) return bulk(text);
  constexpr std::string_view kFormat = "txt:";
  header('=', static_cast<int64_t>(kFormat.size() + text.size()));
  raw(kFormat);
  raw(text);
  raw("\r\n");
}

void Writer::bulks(Args words) {
  array(words.size());
  for (const std::string_view word : words) bulk(word);
}

void Writer::header(char type, int64_t number) {
  out_->commit_to(put_header(out_->reserve(kMaxHeader), type, number));
}

void Writer::header_at(size_t mark, char type, int64_t number) {
  std::array<char, kMaxHeader> chars;
  out_->insert(mark, {chars.data(), put_header(chars.data(), type, number)});
}

void Writer::line(char type, std::string_view text) {
  if (type == '-') text = text.substr(0, text.find_last_not_of("\r\n") + 1);
  char* at = out_->reserve(text.size() + 3);
  *at++ = type;
  // A line break in a user's text would end the reply early and start a forged one.
  at = std::replace_copy_if(
      text.begin(), text.end(), at, [](char c) { return c == '\r' || c == '\n'; }, ' ');
  out_->commit_to(put_line_end(at));
}

}  // namespace picket::resp
