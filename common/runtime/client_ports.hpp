#pragma once

#include <optional>

#include "common/runtime/listener.hpp"

namespace picket {
struct Settings;
}

namespace picket::runtime {

/// A role's RESP ports, `port`, `tls-port` and `unixsocket`, whose connections look alike once
/// accepted.
struct ClientPorts {
  static Result<ClientPorts> open(EventLoop& loop, const Settings& settings,
                                  const Listener::OnAccept& on_accept);

  std::optional<Listener> plain;
  std::optional<Listener> encrypted;
  std::optional<Listener> local;
};

/// Makes new connections follow the settings for TLS and TCP. Call it at the start, and after each
/// CONFIG SET. Any thread.
Status configure_connections(const Settings& settings);

}  // namespace picket::runtime
