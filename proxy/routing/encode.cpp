#include "proxy/routing/encode.hpp"

namespace picket::proxy {

std::string encode(Protocol protocol, FunctionRef<void(resp::Writer&)> write) {
  Buffer buffer;
  resp::Writer writer{buffer, protocol};
  write(writer);
  return std::string{buffer.view()};
}

std::string encode_request(Args words) {
  return encode(Protocol::Resp2, [words](resp::Writer& out) { out.bulks(words); });
}

std::string encode_request(std::initializer_list<std::string_view> words) {
  return encode_request(Args{words.begin(), words.end()});
}

std::string encode_error(std::string_view message) {
  return encode(Protocol::Resp2, [message](resp::Writer& out) { out.error(message); });
}

}  // namespace picket::proxy
