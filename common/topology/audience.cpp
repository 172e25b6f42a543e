#include "common/topology/audience.hpp"

#include <algorithm>
#include <array>

#include <arpa/inet.h>

#include "common/base/numbers.hpp"
#include "common/base/text.hpp"

namespace picket::topology {
namespace {

/// An IPv4 block is kept in its IPv6-mapped form, so that both spellings of a client match.
struct Network {
  std::array<uint8_t, 16> bytes{};
  size_t bits = 128;

  [[nodiscard]] bool bit(size_t index) const { return (bytes[index / 8] << index % 8 & 0x80) != 0; }
  [[nodiscard]] bool contains(const Network& host) const {
    for (size_t i = 0; i < bits; ++i) {
      if (bit(i) != host.bit(i)) return false;
    }
    return true;
  }
};

std::optional<Network> parse_network(std::string_view text) {
  const size_t slash = text.find('/');
  const bool is_v4 = text.find(':') == std::string_view::npos;
  const std::string ip = (is_v4 ? "::ffff:" : "") + std::string(text.substr(0, slash));
  Network network;
  if (inet_pton(AF_INET6, ip.c_str(), network.bytes.data()) != 1) return std::nullopt;
  if (is_v4 && ip.find('.') == std::string::npos) return std::nullopt;
  if (slash == std::string_view::npos) return network;
  const auto prefix = to_unsigned(text.substr(slash + 1));
  if (!prefix || *prefix > (is_v4 ? 32 : 128)) return std::nullopt;
  network.bits = *prefix + (is_v4 ? 96 : 0);
  return network;
}

}  // namespace

Status check_networks(const std::vector<std::string>& networks) {
  for (const std::string& text : networks) {
    if (!parse_network(text)) return fail("{} is not a network such as 10.0.0.0/8", quote(text));
  }
  return {};
}

Audience audience_of(std::string_view client_ip,
                     const std::vector<std::string>& internal_networks) {
  const auto client = parse_network(client_ip);
  const auto holds_client = [&](const std::string& text) {
    const auto network = parse_network(text);
    return client && network && network->contains(*client);
  };
  return std::ranges::any_of(internal_networks, holds_client) ? Audience::Internal
                                                              : Audience::Public;
}

}  // namespace picket::topology
