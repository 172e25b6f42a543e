#include "common/runtime/dialer.hpp"

#include <algorithm>

#include <boost/asio/connect.hpp>

#include "common/runtime/tcp.hpp"
#include "common/runtime/tls/handshake.hpp"

namespace picket::runtime {

struct Dialer::Attempt : std::enable_shared_from_this<Attempt> {
  static constexpr Duration kLookUpAgainAfter = 250ms;

  Attempt(Dialer& dialer, Address to)
      : owner(&dialer),
        address(std::move(to)),
        socket(dialer.loop_.context().get_executor()),
        resolver(dialer.loop_),
        next_look_up(dialer.loop_) {}

  void start() {
    resolver.look_up(address.host, [this](const Result<IpAddresses>& ips) {
      if (!ips) return owner->finish(fail("cannot reach {}: {}", address.text(), ips.message()));
      connect(*ips);
      watch_name(*ips);
    });
  }

  /// An address that a pod or a container has left is silent, and caches give it out for a while.
  void watch_name(const IpAddresses& dialled) {
    next_look_up.after(kLookUpAgainAfter, [this, dialled] {
      resolver.look_up(address.host, [this, dialled](const Result<IpAddresses>& ips) {
        if (!ips || std::ranges::find_first_of(*ips, dialled) != ips->end())
          return watch_name(dialled);
        moved_to = *ips;
        error_code ignored;
        socket->close(ignored);  // report() follows.
      });
    });
  }

  void stop_looking_up() {
    next_look_up.cancel();
    resolver.cancel();
  }

  void connect(const IpAddresses& ips) {
    const Endpoints endpoints = to_endpoints(ips, address.port);
    asio::async_connect(*socket, endpoints, [self = shared_from_this()](error_code error, auto) {
      if (self->owner != nullptr) self->report(error);
    });
  }

  void report(error_code error) {
    stop_looking_up();
    if (!moved_to.empty()) return connect(std::exchange(moved_to, {}));
    // Dialling a free local port can be given that very port, and so connect to itself.
    error_code ignored;
    if (!error && socket->local_endpoint(ignored) == socket->remote_endpoint(ignored)) {
      error = asio::error::connection_refused;
    }
    if (error) return owner->finish(fail("cannot reach {}: {}", address.text(), error.message()));
    Socket connected = to_socket(std::move(*socket));
    const auto keys = tls::for_dialling(address);
    if (!keys) return owner->finish(std::move(connected));
    handshake.emplace(
        owner->loop_, std::move(connected), tls::Session::as_client(*keys, address.host),
        [this](Result<Socket> secured) {
          if (secured) return owner->finish(std::move(secured));
          owner->finish(fail("cannot reach {}: {}", address.text(), secured.message()));
        });
  }

  Dialer* owner;
  const Address address;
  std::optional<TcpSocket> socket;
  Resolver resolver;
  Timer next_look_up;
  IpAddresses moved_to;
  std::optional<tls::Handshake> handshake;
};

void Dialer::dial(const Address& address, Duration timeout,
                  std::function<void(Result<Socket>)> done) {
  cancel();
  done_ = std::move(done);
  attempt_ = std::make_shared<Attempt>(*this, address);
  timeout_.after(timeout, [this, attempt = attempt_.get()] {
    finish(fail("cannot reach {}: no answer in time", attempt->address.text()));
  });
  attempt_->start();
}

void Dialer::cancel() {
  timeout_.cancel();
  const auto attempt = std::exchange(attempt_, nullptr);
  if (!attempt) return;
  attempt->stop_looking_up();
  attempt->owner = nullptr;
  attempt->handshake.reset();
  error_code ignored;
  attempt->socket->close(ignored);
}

void Dialer::finish(Result<Socket> outcome) {
  const auto done = std::move(done_);
  cancel();
  done(std::move(outcome));
}

}  // namespace picket::runtime
