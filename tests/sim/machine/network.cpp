#include "tests/sim/machine/network.hpp"

#include <algorithm>

namespace picket::sim {
namespace {

constexpr Duration kRetransmission = 20ms;

}  // namespace

/// One end of a connection, with the bytes that are on their way to it.
struct Network::End final : io::Socket::Driver, std::enable_shared_from_this<End> {
  struct Segment {
    Duration arrival;
    size_t size = 0;  ///< An empty one ends the connection.
  };

  End(Network& network, Process& owner)
      : world(network.world_), window(network.window_), process(owner), life(owner.life) {}

  [[nodiscard]] bool is_open() const { return held && process.life == life; }

  void read() override { await_segment(); }

  void write() override {
    if (!is_open()) return;
    const size_t size = std::min<uint64_t>(flushed - sent, window - peer->arriving.size());
    if (size > 0 && !peer->ending) {
      peer->arriving.append(output.view().substr(0, size));
      const size_t first = world.chance(0.05) ? world.random.below(size) : 0;
      if (first > 0) peer->expect(first);
      peer->expect(size - first);
    }
    output.consume(size);
    sent += size;
    writing = sent < flushed;
  }

  void shut() override {
    if (std::exchange(held, nullptr) && process.powered) peer->expect_end();
    await_segment();
  }

  void expect(size_t size) {
    segments.push_back({world.elapsed() + world.latency(peer->process, process), size});
    await_segment();
  }

  void expect_end() {
    if (!std::exchange(ending, true)) expect(0);
  }

  void await_segment(Duration at_least = {}) {
    if (segments.empty() || awaiting || (is_open() && (paused || handler == nullptr))) return;
    awaiting = true;
    world.after(std::max(at_least, segments.front().arrival - world.elapsed()),
                [self = shared_from_this()] { self->receive(); });
  }

  void receive() {
    awaiting = false;
    if (!peer || (is_open() && (paused || handler == nullptr))) return;
    if (!process.powered || process.paused || world.is_cut(peer->process, process)) {
      return await_segment(kRetransmission);
    }
    size_t size = 0;
    for (; !segments.empty() && segments.front().arrival <= world.elapsed(); segments.pop_front()) {
      if (segments.front().size == 0 && size > 0) break;
      size += segments.front().size;
    }
    // A machine that has forgotten the connection resets it.
    is_open() ? input.append(arriving.view().substr(0, size)) : peer->expect_end();
    arriving.consume(size);
    if (peer->writing) peer->go_on_writing();
    if (is_open()) world.inside(process, [&] { deliver(size); });
    await_segment();
  }

  void deliver(size_t size) {
    size > 0 ? handler->on_input()
             : std::exchange(handler, nullptr)->on_closed("closed by the peer");
  }

  void go_on_writing() {
    world.after(world.latency(peer->process, process), process, [self = shared_from_this()] {
      if (!self->is_open() || !std::exchange(self->writing, false)) return;
      self->write();
      if (!self->writing && self->handler != nullptr) self->handler->on_drained();
    });
  }

  [[nodiscard]] Address remote() const override { return {"127.0.0.1", peer->process.port}; }
  [[nodiscard]] Address local() const override { return {"127.0.0.1", process.port}; }
  [[nodiscard]] bool is_loopback() const override { return true; }
  [[nodiscard]] int descriptor() override { return -1; }

  World& world;
  const size_t window;
  Process& process;
  const uint64_t life;
  End* peer = nullptr;                                          ///< Null once both are closed.
  std::shared_ptr<const void> held = std::make_shared<bool>();  ///< Null once its Socket is gone.
  Buffer arriving;
  std::deque<Segment> segments;
  bool awaiting = false;
  bool ending = false;  ///< Nothing more is sent to it.
};

Network::~Network() = default;

void Network::dismantle() {
  for (const std::shared_ptr<End>& end : ends_) {
    end->held = nullptr;
    end->segments.clear();
  }
}

void Network::listen(Process& process, Accept accept) {
  listeners_[process.port] = {&process, process.life, std::move(accept)};
}

void Network::stop_listening(const Process& process) {
  listen(*listeners_.at(process.port).process, {});
}

void Network::dial(Process& from, uint16_t port, const std::weak_ptr<const void>& wanted,
                   const std::function<void(std::optional<Call>)>& done) {
  const Listener& listener = listeners_[port];
  const Duration round_trip = 2 * world_.latency(from, listener.process ? *listener.process : from);
  world_.after(round_trip, from, [=, this, &from, &listener] {
    if (wanted.expired()) return;
    const Process* to = listener.process;
    if (to != nullptr && (!to->powered || world_.is_cut(from, *to) || world_.is_cut(*to, from))) {
      return world_.after(100ms, from, [=, this, &from] { dial(from, port, wanted, done); });
    }
    if (!listener.accept || listener.life != to->life) return done(std::nullopt);
    done(connect(from, listener));
  });
}

Network::Call Network::connect(Process& from, const Listener& listener) {
  std::erase_if(ends_, [](const std::shared_ptr<End>& end) {
    if (end->held || (end->peer != nullptr && end->peer->held)) return false;
    end->peer = nullptr;
    return true;
  });
  const auto near = ends_.emplace_back(std::make_shared<End>(*this, from));
  const auto far = ends_.emplace_back(std::make_shared<End>(*this, *listener.process));
  near->peer = far.get();
  far->peer = near.get();
  // The machine takes the connection even while the process is paused.
  world_.after(0s, *listener.process, [&listener, socket = std::make_shared<io::Socket>(far)] {
    if (listener.accept) listener.accept(std::move(*socket));
  });
  return {io::Socket{near}, far->held};
}

void Network::reset_connections(const Process& process, double probability) {
  for (const std::shared_ptr<End>& end : ends_) {
    if (&end->process != &process || !end->is_open() || !world_.chance(probability)) continue;
    for (End* side : {end.get(), end->peer}) {
      if (side->ending) continue;
      side->segments.clear();
      side->arriving.clear();
      side->expect_end();
    }
  }
}

}  // namespace picket::sim
