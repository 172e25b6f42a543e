// A client's bytes give the same requests and the same error however they are cut into reads.
#include "common/resp/request_parser.hpp"
#include "tests/fuzz/target.hpp"

namespace picket::fuzz {
namespace {

struct Parsed {
  std::vector<std::vector<std::string>> requests;
  std::string error;

  bool operator==(const Parsed&) const = default;
};

Parsed parse_in_reads(std::string_view input, size_t read_size, const resp::RequestLimits& limits) {
  Parsed parsed;
  resp::RequestParser parser;
  for (size_t start = 0, end = 0; end < input.size();) {
    end = std::min(input.size(), end + read_size);
    // A copy, so that the sanitizer sees a look past the bytes that have arrived.
    const std::vector<char> arrived(input.begin() + start, input.begin() + end);
    for (std::string_view rest{arrived.data(), arrived.size()}; !rest.empty();) {
      std::vector<std::string_view> words;
      const Result<size_t> length = parser.parse(rest, words, limits);
      if (!length) return {parsed.requests, std::string{length.message()}};
      if (*length == 0) break;
      parsed.requests.emplace_back(words.begin(), words.end());
      rest.remove_prefix(*length);
      start += *length;
    }
  }
  return parsed;
}

}  // namespace

void requests(std::string_view input) {
  const unsigned choice = take_choice(input);
  const resp::RequestLimits limits{.authenticated = choice % 2 == 0};
  INVARIANT(parse_in_reads(input, input.size(), limits) ==
            parse_in_reads(input, 1 + choice / 2, limits));
}

}  // namespace picket::fuzz
