#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "common/base/function_ref.hpp"
#include "common/resp/reply_parser.hpp"
#include "common/resp/writer.hpp"

/// RESP in strings, for the requests and replies that the proxy cannot simply forward.
namespace picket::proxy {

using resp::Protocol;

std::string encode(Protocol protocol, FunctionRef<void(resp::Writer&)> write);
std::string encode_request(Args words);
std::string encode_request(std::initializer_list<std::string_view> words);
std::string encode_error(std::string_view message);

inline constexpr std::string_view kOkReply = "+OK\r\n";
constexpr std::string_view null_array(Protocol protocol) {
  return protocol == Protocol::Resp3 ? "_\r\n" : "*-1\r\n";
}

inline bool is_error(std::string_view reply) { return reply.starts_with('-'); }
/// The content of a reply that is one line, such as an error.
inline std::string_view line_of(std::string_view reply) {
  return reply.substr(1, reply.size() - 3);
}

/// Parses a node's reply. An error reply becomes an Error with its text.
Result<resp::Value> decode(std::string_view reply);

}  // namespace picket::proxy
