#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "common/base/function_ref.hpp"
#include "common/resp/merge.hpp"

/// RESP in strings, for the requests and replies that the proxy cannot simply forward.
namespace picket::proxy {

using resp::decode;
using resp::is_error;
using resp::line_of;
using resp::Merge;
using resp::Protocol;
using resp::Replies;

std::string encode(Protocol protocol, FunctionRef<void(resp::Writer&)> write);
std::string encode_request(Args words);
std::string encode_request(std::initializer_list<std::string_view> words);
std::string encode_error(std::string_view message);

inline constexpr std::string_view kOkReply = "+OK\r\n";
constexpr std::string_view null_array(Protocol protocol) {
  return protocol == Protocol::Resp3 ? "_\r\n" : "*-1\r\n";
}

inline bool is_null_array(std::string_view reply) {
  return reply == null_array(Protocol::Resp2) || reply == null_array(Protocol::Resp3);
}

}  // namespace picket::proxy
