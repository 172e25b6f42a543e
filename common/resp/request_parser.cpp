#include "common/resp/request_parser.hpp"

#include <optional>

#include "common/base/numbers.hpp"

namespace picket::resp {
namespace {

constexpr int64_t kUnauthenticatedWords = 10;
constexpr int64_t kUnauthenticatedBulk = 16 * 1024;

Error protocol_error(std::string_view cause) { return fail("ERR Protocol error: {}", cause); }

/// A line such as "$5\r\n".
struct Header {
  size_t end = 0;  ///< Where the next thing starts; 0 if the line is incomplete.
  std::optional<int64_t> number;
};

Header read_any_header(std::string_view input, size_t at) {
  const size_t line_end = input.find('\r', at);
  if (line_end == std::string_view::npos || line_end + 2 > input.size()) return {};
  return {line_end + 2, to_integer(input.substr(at + 1, line_end - at - 1))};
}

/// Nearly every header has one or two digits.
inline Header read_header(std::string_view input, size_t at) {
  if (at + 5 <= input.size()) [[likely]] {
    const unsigned first = input[at + 1] - '0';
    const unsigned second = input[at + 2] - '0';
    if (first <= 9 && input[at + 2] == '\r') return {at + 4, first};
    if (first - 1 <= 8 && second <= 9 && input[at + 3] == '\r') {
      return {at + 5, first * 10 + second};
    }
  }
  return read_any_header(input, at);
}

/// Reads bulk strings from `at` until `missing` is 0 or the input ends, and updates both.
template <class OnWord>
Status read_bulks(std::string_view input, size_t& at, int64_t& missing, const RequestLimits& limits,
                  OnWord on_word) {
  for (; missing > 0; --missing) {
    const Header header = read_header(input, at);
    if (header.end == 0) {
      if (input.size() - at <= RequestParser::kMaxInline) break;
      return protocol_error("too big bulk count string");
    }
    if (input[at] != '$') return protocol_error(fmt::format("expected '$', got '{}'", input[at]));
    const int64_t length = header.number.value_or(-1);
    if (length < 0 || length > limits.max_bulk) return protocol_error("invalid bulk length");
    if (length > kUnauthenticatedBulk && !limits.authenticated) {
      return protocol_error("unauthenticated bulk length");
    }
    if (header.end + length + 2 > input.size()) break;
    on_word(input.data() + header.end, static_cast<size_t>(length));
    at = header.end + length + 2;
  }
  return {};
}

}  // namespace

Result<size_t> RequestParser::parse(std::string_view input, std::vector<std::string_view>& words,
                                    const RequestLimits& limits) {
  if (input.empty()) return 0;
  if (input.front() != '*') [[unlikely]]
    return parse_inline(input, words);
  if (missing_words_ > 0) [[unlikely]] {
    TRY(read_bulks(input, checked_bytes_, missing_words_, limits, [](const char*, size_t) {}));
    if (missing_words_ > 0) return 0;
  }
  return parse_array(input, words, limits);
}

Result<size_t> RequestParser::parse_array(std::string_view input,
                                          std::vector<std::string_view>& words,
                                          const RequestLimits& limits) {
  const Header header = read_header(input, 0);
  if (header.end == 0) {
    if (input.size() > kMaxInline) return protocol_error("too big mbulk count string");
    return 0;
  }
  if (!header.number || *header.number > limits.max_words) {
    return protocol_error("invalid multibulk length");
  }
  if (*header.number > kUnauthenticatedWords && !limits.authenticated) {
    return protocol_error("unauthenticated multibulk length");
  }
  const size_t words_before = words.size();
  size_t at = header.end;
  int64_t missing = *header.number;
  Status read = read_bulks(input, at, missing, limits, [&](const char* start, size_t size) {
    words.emplace_back(start, size);
  });
  if (missing <= 0) [[likely]]
    return at;

  words.resize(words_before);
  if (!read) return read.take_error();
  checked_bytes_ = at;
  missing_words_ = missing;
  return 0;
}

Result<size_t> RequestParser::parse_inline(std::string_view input,
                                           std::vector<std::string_view>& words) {
  const size_t line_end = input.find('\n');
  if (std::min(line_end, input.size()) > kMaxInline)
    return protocol_error("too big inline request");
  if (line_end == std::string_view::npos) return 0;
  auto split = split_words(input.substr(0, line_end));
  if (!split) return protocol_error("unbalanced quotes in request");
  inline_words_ = split.take();
  words.insert(words.end(), inline_words_.begin(), inline_words_.end());
  return line_end + 1;
}

}  // namespace picket::resp
