#pragma once

#include <optional>

#include "common/runtime/listener.hpp"

namespace picket {
struct Settings;
}

namespace picket::runtime {

/// A role's RESP ports, `port` and `tls-port`, whose connections look alike once accepted.
struct ClientPorts {
  static Result<ClientPorts> open(EventLoop& loop, const Settings& settings,
                                  const Listener::OnAccept& on_accept);

  std::optional<Listener> plain;
  std::optional<Listener> encrypted;
};

}  // namespace picket::runtime
