#pragma once

#include <vector>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

#include "common/runtime/resolver.hpp"
#include "common/runtime/socket.hpp"

// What Socket, Listener and Dialer share of Asio. It is slow to compile, so no header includes
// this.
namespace picket::runtime {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
// Naming the executor spares every operation a type-erased copy of it.
using Executor = asio::io_context::executor_type;
using TcpSocket = asio::basic_stream_socket<tcp, Executor>;
using Endpoints = std::vector<tcp::endpoint>;

inline Endpoints to_endpoints(const IpAddresses& ips, uint16_t port) {
  Endpoints endpoints;
  for (const std::string& ip : ips) endpoints.emplace_back(asio::ip::make_address(ip), port);
  return endpoints;
}

/// With a `unix_path` the descriptor is that of a Unix socket, which reads and writes alike.
Socket to_socket(TcpSocket connected, std::string unix_path = {});

}  // namespace picket::runtime
