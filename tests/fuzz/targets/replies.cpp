// The scanner finds the end of a reply where the parser does, however the bytes are cut into reads.
#include "common/resp/reply_parser.hpp"
#include "tests/fuzz/target.hpp"

namespace picket::fuzz {

void replies(std::string_view input) {
  const size_t read_size = 1 + take_choice(input);
  const Result<size_t> whole = resp::ReplyScanner{}.scan(input);
  if (const auto value = resp::parse_reply(input)) {
    INVARIANT(whole && *whole == value->bytes.size());
  }

  resp::ReplyScanner scanner;
  Result<size_t> length = 0;
  for (size_t end = 0; end < input.size() && length && *length == 0;) {
    end = std::min(input.size(), end + read_size);
    length = scanner.scan(input.substr(0, end));
  }
  INVARIANT(length.ok() == whole.ok() && (!whole || *length == *whole));
}

}  // namespace picket::fuzz
