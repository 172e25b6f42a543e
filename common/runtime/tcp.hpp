#pragma once

#include <vector>

#include <boost/asio/ip/tcp.hpp>

#include "common/runtime/resolver.hpp"
#include "common/runtime/socket.hpp"

// What Socket, Listener and Dialer share of Asio. It is slow to compile, so no header includes
// this.
namespace picket::runtime {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
using Endpoints = std::vector<tcp::endpoint>;

inline Endpoints to_endpoints(const IpAddresses& ips, uint16_t port) {
  Endpoints endpoints;
  for (const std::string& ip : ips) endpoints.emplace_back(asio::ip::make_address(ip), port);
  return endpoints;
}

inline error_code error_in_errno() { return {errno, boost::system::system_category()}; }

/// `ask` is getsockname or getpeername.
inline tcp::endpoint endpoint_of(int descriptor, decltype(getsockname)* ask) {
  tcp::endpoint found;
  auto size = static_cast<socklen_t>(found.capacity());
  return ask(descriptor, found.data(), &size) == 0 ? found : tcp::endpoint{};
}

/// `connected` must not block. With a `unix_path` it is a Unix socket, which reads and writes
/// alike.
Socket to_socket(EventLoop& loop, int connected, std::string unix_path = {});

}  // namespace picket::runtime
