#include "proxy/server/socket_wire.hpp"

namespace picket::proxy {
namespace {

/// Long enough for a slow name server. A new primary ends the attempt sooner.
constexpr Duration kDialTimeout = 8s;

}  // namespace

void SocketWire::start(Wire::Handler& handler) {
  handler_ = &handler;
  socket_->start(*this);
}

void SocketWire::set_reading(bool reading) {
  reading ? socket_->resume_reading() : socket_->pause_reading();
}

DialledWire::DialledWire(runtime::EventLoop& loop, const Address& address, Duration delay,
                         Wire::Handler& handler)
    : delay_(loop), dialer_(loop) {
  delay_.after(delay, [this, address, &handler] { dial(address, handler); });
}

void DialledWire::dial(const Address& address, Wire::Handler& handler) {
  dialer_.dial(address, kDialTimeout, [this, &handler](Result<runtime::Socket> socket) {
    if (!socket) return handler.on_closed(socket.message());
    adopt(socket.take());
    start(handler);
    handler.on_connected();
  });
}

}  // namespace picket::proxy
