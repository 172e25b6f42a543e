#include "common/base/address.hpp"

#include "common/base/numbers.hpp"

namespace picket {

Result<Address> Address::parse(std::string_view text) {
  const size_t colon = text.rfind(':');
  if (colon == std::string_view::npos || colon == 0) {
    return fail("'{}' is not an address of the form host:port", text);
  }
  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
  } else if (host.find(':') != std::string_view::npos) {
    return fail("'{}' is ambiguous: write an IPv6 address as [host]:port", text);
  }
  const auto port = to_unsigned(text.substr(colon + 1));
  if (!port || *port == 0 || *port > UINT16_MAX) {
    return fail("the port in '{}' is not a number from 1 to 65535", text);
  }
  return Address{std::string{host}, static_cast<uint16_t>(*port)};
}

std::string Address::text() const {
  if (host.find(':') != std::string::npos) return fmt::format("[{}]:{}", host, port);
  return fmt::format("{}:{}", host, port);
}

}  // namespace picket
