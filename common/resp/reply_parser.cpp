#include "common/resp/reply_parser.hpp"

#include <utility>

#include "common/base/numbers.hpp"

namespace picket::resp {
namespace {

using Type = Value::Type;

/// A value without its elements.
struct Token {
  size_t size = 0;  ///< 0 if the token is incomplete.
  Type type = Type::Null;
  std::string_view text;
  int64_t elements = 0;
};

Result<Token> read_token(std::string_view input) {
  const size_t line_end = input.find('\n');
  if (line_end == std::string_view::npos) return Token{};
  if (line_end < 2) return fail("malformed reply: an empty line");
  Token token{line_end + 1, static_cast<Type>(input[0]), input.substr(1, line_end - 2)};
  switch (token.type) {
    case Type::Simple:
    case Type::Error:
    case Type::Integer:
    case Type::Null:
    case Type::Boolean:
    case Type::Real:
    case Type::BigNumber:
      return token;
    case Type::Bulk:
    case Type::Verbatim:
    case Type::Array:
    case Type::Map:
    case Type::Set:
    case Type::Push:
      break;
    default:
      return fail("malformed reply: it starts with byte {:#04x}", static_cast<uint8_t>(input[0]));
  }

  const int64_t length = to_integer(token.text).value_or(-2);
  if (length < -1 || length > UINT32_MAX) return fail("malformed reply: a bad length");
  if (length == -1) return Token{token.size};
  if (token.type != Type::Bulk && token.type != Type::Verbatim) {
    return Token{token.size, token.type, {}, token.type == Type::Map ? 2 * length : length};
  }
  if (token.size + length + 2 > input.size()) return Token{};
  return Token{token.size + length + 2, token.type, input.substr(token.size, length)};
}

Result<Value> read_value(std::string_view input, int depth) {
  if (depth > kMaxReplyDepth) return fail("malformed reply: nested over {} deep", kMaxReplyDepth);
  const Token token = TRY(read_token(input));
  if (token.size == 0) return fail("malformed reply: it ends early");
  Value value{.type = token.type, .text = token.text};
  if (token.type == Type::Boolean) value.integer = token.text == "t" ? 1 : 0;
  if (token.type == Type::Integer) {
    const auto number = to_integer(token.text);
    if (!number) return fail("malformed reply: a bad integer");
    value.integer = *number;
  }
  size_t size = token.size;
  for (int64_t i = 0; i < token.elements; ++i) {
    value.elements.push_back(TRY(read_value(input.substr(size), depth + 1)));
    size += value.elements.back().bytes.size();
  }
  value.bytes = input.substr(0, size);
  return value;
}

}  // namespace

Result<size_t> ReplyScanner::scan(std::string_view input) {
  while (missing_values_ > 0) {
    const Token token = TRY(read_token(input.substr(checked_bytes_)));
    if (token.size == 0) return 0;
    checked_bytes_ += token.size;
    missing_values_ += token.elements - 1;
  }
  missing_values_ = 1;
  return std::exchange(checked_bytes_, 0);
}

Result<Value> parse_reply(std::string_view input) { return read_value(input, 0); }

}  // namespace picket::resp
