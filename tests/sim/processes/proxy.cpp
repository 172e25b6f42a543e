#include "tests/sim/processes/proxy.hpp"

#include "proxy/relay/relay.hpp"
#include "tests/sim/processes/watcher.hpp"

namespace picket::sim {
namespace {

class SocketWire final : public proxy::Wire, private io::Socket::Handler {
 public:
  SocketWire(io::Loop& loop, io::Socket accepted)
      : delay_(loop), dialer_(loop), socket_(std::move(accepted)) {}

  SocketWire(io::Loop& loop, const Address& address, Duration delay, Wire::Handler& handler)
      : delay_(loop), dialer_(loop) {
    delay_.after(delay, [this, address, &handler] {
      dialer_.dial(address, 8s, [this, &handler](Result<io::Socket> socket) {
        if (!socket) return handler.on_closed(socket.message());
        socket_.emplace(socket.take());
        start(handler);
        handler.on_connected();
      });
    });
  }

  void start(Wire::Handler& handler) override {
    handler_ = &handler;
    socket_->start(*this);
  }
  [[nodiscard]] std::string_view input() const override { return socket_->input(); }
  void consume(size_t bytes) override { socket_->consume(bytes); }
  void set_reading(bool on) override { on ? socket_->resume_reading() : socket_->pause_reading(); }
  [[nodiscard]] Buffer& output() override { return socket_->output(); }
  void flush() override { socket_->flush(); }

 private:
  void on_input() override { handler_->on_input(); }
  void on_drained() override { handler_->on_drained(); }
  void on_closed(std::string_view cause) override { handler_->on_closed(cause); }

  io::Timer delay_;
  io::Dialer dialer_;
  std::optional<io::Socket> socket_;
  Wire::Handler* handler_ = nullptr;
};

}  // namespace

struct Proxy::Life {
  explicit Life(Proxy& owner)
      : relay(owner, owner.settings, {}, Random{owner.world_.random.next()}),
        ticker(owner.loop_),
        drainer(owner.loop_) {}

  proxy::Relay relay;
  io::Timer ticker;
  io::Timer drainer;
  std::optional<Watcher> watcher;
  uint64_t last_client_id = 0;
};

Proxy::Proxy(Site& site, uint16_t own_port) : Server(site, own_port, ProcessRole::Proxy) {}
Proxy::~Proxy() { bury(); }

proxy::Tally Proxy::tally() const { return proxy::Tally::of(life_->relay); }

void Proxy::boot() {
  flush_posted_ = false;
  life_ = std::make_unique<Life>(*this);
  proxy::Relay& relay = life_->relay;
  life_->ticker.every(proxy::Relay::kTickPeriod, [&relay] { relay.tick(); });

  const std::string id = id_ = world_.random.id();
  life_->last_client_id = uint64_t{port} << 32;
  const auto follow = [this, &relay](const topology::TopologyPtr& topology) {
    relay.on_topology(*topology);
    life_->watcher->refresh_report();
  };
  const auto report = [this, &relay, id] {
    return topology::Report{
        .member = {.id = id}, .zone = zone, .adoption = relay.configuration().adoption()};
  };
  life_->watcher.emplace(world_, site_.quorum, *this, loop_,
                         io::ControlPlane::Applicant{.on_topology = follow, .report = report});
  life_->watcher->enroll(topology::RegisterProxy{{id, {address(), address()}}});

  site_.network.listen(*this, [this, &relay](io::Socket socket) {
    proxy::Peer peer{++life_->last_client_id, socket.remote(), socket.local()};
    relay.accept(std::make_unique<SocketWire>(loop_, std::move(socket)), std::move(peer));
  });
}

void Proxy::on_stop_signal() {
  site_.network.stop_listening(*this);
  life_->watcher.reset();
  life_->relay.drain();
  life_->drainer.every(5ms, [this, deadline = now() + settings.shutdown_timeout] {
    if (life_->relay.client_count() == 0 || now() >= deadline) crash();
  });
}

void Proxy::clear_away() { life_.reset(); }

proxy::Relay& Proxy::relay() { return life_->relay; }

/// One that is stopping has no sentinels, and leaves its client waiting until it ends.
void Proxy::ask_sentinels(topology::Request request, Duration patience, OnReply done) {
  if (life_->watcher) life_->watcher->ask(std::move(request), std::move(done), patience);
}

void Proxy::wake() {
  if (std::exchange(flush_posted_, true)) return;
  loop_.post([this] {
    flush_posted_ = false;
    life_->relay.flush();
  });
}

std::unique_ptr<proxy::Wire> Proxy::connect(const Address& address, Duration delay,
                                            proxy::Wire::Handler& handler) {
  return std::make_unique<SocketWire>(loop_, address, delay, handler);
}

void Proxy::on_every_relay(std::function<void(proxy::Relay&)> task, std::function<void()> done) {
  loop_.post([this, task = std::move(task), done = std::move(done)] {
    task(life_->relay);
    loop_.post(done);
  });
}

}  // namespace picket::sim
