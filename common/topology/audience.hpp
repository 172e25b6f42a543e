#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/topology/topology.hpp"

/// Which of a process's two addresses a client is told.
namespace picket::topology {

enum class Audience : uint8_t { Internal, Public };

/// Checks CIDR blocks such as "10.0.0.0/8" and "fd00::/8". A bare IP address is a block of one.
Status check_networks(const std::vector<std::string>& networks);

Audience audience_of(std::string_view client_ip, const std::vector<std::string>& internal_networks);

inline const Address& address_for(Audience audience, const Addresses& addresses) {
  return audience == Audience::Internal ? addresses.peer : addresses.client;
}

}  // namespace picket::topology
