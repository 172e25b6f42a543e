#include "common/runtime/client_ports.hpp"

#include "common/base/log.hpp"
#include "common/runtime/tls/handshake.hpp"
#include "common/runtime/tls/keys.hpp"
#include "common/settings/values.hpp"

namespace picket::runtime {

Result<ClientPorts> ClientPorts::open(EventLoop& loop, const Settings& settings,
                                      const Listener::OnAccept& on_accept) {
  const int backlog = static_cast<int>(settings.tcp_backlog);
  ClientPorts ports;
  if (settings.port != 0) {
    ports.plain.emplace(
        TRY(Listener::open(loop, settings.bind, settings.port, on_accept, backlog)));
  }
  if (settings.tls_port != 0) {
    ports.encrypted.emplace(
        TRY(Listener::open(loop, settings.bind, settings.tls_port,
                           tls::after_handshake(loop, true, on_accept), backlog)));
  }
  if (settings.unixsocket.empty()) return ports;
  const UnixSocketFile file{settings.unixsocket,
                            settings::to_permissions(settings.unixsocketperm).value_or(0),
                            settings.unixsocketgroup};
  Result<Listener> local = Listener::open(loop, file, on_accept, backlog);
  if (local) {
    ports.local.emplace(local.take());
  } else if (ports.plain || ports.encrypted) {
    // Several processes may share the file that names it.
    log::warning("{}; only TCP is served", local.message());
  } else {
    return local.take_error();
  }
  return ports;
}

Status configure_connections(const Settings& settings) {
  set_keepalive(settings.tcp_keepalive);
  return tls::configure(settings);
}

}  // namespace picket::runtime
