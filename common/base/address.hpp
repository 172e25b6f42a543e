#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "common/base/result.hpp"

namespace picket {

/// A host (a name or an IP address) and a port. Addresses that users see name the RESP port.
struct Address {
  std::string host;
  uint16_t port = 0;

  /// Reads "host:port" or "[::1]:port".
  static Result<Address> parse(std::string_view text);
  [[nodiscard]] std::string text() const;

  auto operator<=>(const Address&) const = default;
};

/// The ports that a process derives from its RESP port. The distances keep the defaults, 6379 and
/// 26379, clear of each other, of round numbers that users pick and of the ephemeral range.
constexpr uint16_t port_at_distance(uint16_t port, int distance) {
  return static_cast<uint16_t>(port + distance <= UINT16_MAX ? port + distance : port - distance);
}
constexpr uint16_t control_port(uint16_t resp_port) { return port_at_distance(resp_port, 3100); }
constexpr uint16_t http_port(uint16_t resp_port) { return port_at_distance(resp_port, 4200); }

}  // namespace picket
