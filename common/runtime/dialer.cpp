#include "common/runtime/dialer.hpp"

#include <algorithm>

#include <sys/socket.h>

#include "common/runtime/poller.hpp"
#include "common/runtime/tcp.hpp"
#include "common/runtime/tls/handshake.hpp"

namespace picket::runtime {

struct Dialer::Attempt final : Watcher, std::enable_shared_from_this<Attempt> {
  static constexpr Duration kLookUpAgainAfter = 250ms;

  Attempt(Dialer& dialer, Address to)
      : Watcher(dialer.loop_.poller(), -1),
        owner(&dialer),
        address(std::move(to)),
        resolver(dialer.loop_),
        next_look_up(dialer.loop_) {}

  void start() {
    resolver.look_up(address.host, [this](const Result<IpAddresses>& ips) {
      if (!ips) return owner->finish(fail("cannot reach {}: {}", address.text(), ips.message()));
      connect(*ips);
    });
  }

  /// An address that a pod or a container has left is silent, and caches give it out for a while.
  void watch_name(const IpAddresses& dialled) {
    next_look_up.after(kLookUpAgainAfter, [this, dialled] {
      resolver.look_up(address.host, [this, dialled](const Result<IpAddresses>& ips) {
        const bool has_moved = ips && std::ranges::find_first_of(*ips, dialled) == ips->end();
        has_moved ? connect(*ips) : watch_name(dialled);
      });
    });
  }

  void stop_looking_up() {
    next_look_up.cancel();
    resolver.cancel();
  }

  void abandon() {
    stop_looking_up();
    handshake.reset();
    reset();
  }

  void connect(const IpAddresses& ips) {
    untried = to_endpoints(ips, address.port);
    watch_name(ips);
    try_next();
  }

  void try_next() {
    const tcp::endpoint endpoint = untried.front();
    untried.erase(untried.begin());
    reset();
    reset(socket(endpoint.protocol().family(), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    const bool is_under_way =
        file() >= 0 &&
        (::connect(file(), endpoint.data(), endpoint.size()) == 0 || errno == EINPROGRESS);
    is_under_way ? watch(true) : on_failure(error_in_errno());
  }

  void on_failure(error_code error) {
    if (!untried.empty()) return try_next();
    owner->finish(fail("cannot reach {}: {}", address.text(), error.message()));
  }

  void on_news(News) override {
    const std::shared_ptr<Attempt> alive = shared_from_this();
    int outcome = 0;
    socklen_t size = sizeof outcome;
    getsockopt(file(), SOL_SOCKET, SO_ERROR, &outcome, &size);
    if (outcome != 0) return on_failure({outcome, boost::system::system_category()});
    // Dialling a free local port can be given that very port, and so connect to itself.
    if (endpoint_of(file(), getsockname) == endpoint_of(file(), getpeername))
      return on_failure(asio::error::connection_refused);
    stop_looking_up();
    Socket connected = to_socket(owner->loop_, release());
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
  Resolver resolver;
  Timer next_look_up;
  Endpoints untried;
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
  if (const auto attempt = std::exchange(attempt_, nullptr)) attempt->abandon();
}

void Dialer::finish(Result<Socket> outcome) {
  const auto done = std::move(done_);
  cancel();
  done(std::move(outcome));
}

}  // namespace picket::runtime
