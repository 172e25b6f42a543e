#include "common/runtime/client_ports.hpp"

#include "common/runtime/tls/handshake.hpp"
#include "common/settings/settings.hpp"

namespace picket::runtime {

Result<ClientPorts> ClientPorts::open(EventLoop& loop, const Settings& settings,
                                      const Listener::OnAccept& on_accept) {
  ClientPorts ports;
  if (settings.port != 0) {
    ports.plain.emplace(TRY(Listener::open(loop, settings.bind, settings.port, on_accept)));
  }
  if (settings.tls_port != 0) {
    ports.encrypted.emplace(TRY(Listener::open(loop, settings.bind, settings.tls_port,
                                               tls::after_handshake(loop, true, on_accept))));
  }
  return ports;
}

}  // namespace picket::runtime
