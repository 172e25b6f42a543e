#include "cli/drill/cable.hpp"

#include "cli/local/local_cluster.hpp"
#include "common/runtime/dialer.hpp"

namespace picket::cli {

/// One forwarded connection.
class Cable::Wire {
 public:
  Wire(Cable& cable, runtime::Socket accepted, uint16_t port, Part part)
      : cable_(cable),
        port_(port),
        from_(cable.find_caller_(accepted)),
        to_(part),
        dialer_(cable.thread_.loop()) {
    near_.socket.emplace(std::move(accepted)).start(near_);
  }

  /// Moves on whatever may move now.
  void pump() {
    const bool cut = (cable_.isolated_ == from_) != (cable_.isolated_ == to_);
    if (!cut && !far_.socket && !dialer_.pending()) dial();
    const bool open = !cut && near_.socket && far_.socket;
    carry(near_, far_, open);
    carry(far_, near_, open);
    if (!cut && (near_.closed || far_.closed)) {
      finished_ = true;
      dialer_.cancel();
      near_.socket.reset();
      far_.socket.reset();
    }
  }

  [[nodiscard]] bool finished() const { return finished_; }

 private:
  static constexpr size_t kMaxBacklog = 1 << 20;

  struct End final : runtime::Socket::Handler {
    explicit End(Wire& owner) : wire(owner) {}
    void on_input() override { wire.pump(); }
    void on_drained() override { wire.pump(); }
    void on_closed(std::string_view) override {
      closed = true;
      wire.pump();
    }

    Wire& wire;
    std::optional<runtime::Socket> socket;
    bool closed = false;
  };

  void dial() {
    if (near_.closed || far_.closed) return;
    dialer_.dial({LocalCluster::kHost, port_}, 5s, [this](Result<runtime::Socket> socket) {
      far_.closed = !socket;
      if (socket) far_.socket.emplace(socket.take()).start(far_);
      pump();
    });
  }

  static void carry(End& from, End& to, bool open) {
    if (!from.socket) return;
    if (open && !to.closed) {
      to.socket->output().append(from.socket->input());
      from.socket->consume(from.socket->input().size());
      to.socket->flush();
    }
    if (from.closed) return;
    if (open && to.socket->backlog() < kMaxBacklog) {
      from.socket->resume_reading();
    } else {
      from.socket->pause_reading();
    }
  }

  Cable& cable_;
  const uint16_t port_;
  const Part from_;
  const Part to_;
  runtime::Dialer dialer_;
  End near_{*this};
  End far_{*this};
  bool finished_ = false;
};

Cable::Cable(FindCaller find_caller) : find_caller_(std::move(find_caller)) {}

Cable::~Cable() {
  thread_.run([this] {
    listeners_.clear();
    wires_.clear();
  });
}

Status Cable::forward(uint16_t from, uint16_t to, Part part) {
  const auto on_accept = [this, to, part](runtime::Socket socket) {
    wires_.remove_if([](const Wire& wire) { return wire.finished(); });
    wires_.emplace_back(*this, std::move(socket), to, part).pump();
  };
  Status outcome;
  thread_.run([&] {
    auto listener = runtime::Listener::open(thread_.loop(), {LocalCluster::kHost}, from, on_accept);
    if (listener) {
      listeners_.push_back(listener.take());
    } else {
      outcome = listener.take_error();
    }
  });
  return outcome;
}

void Cable::isolate(std::optional<Part> part) {
  thread_.run([this, part] {
    isolated_ = part;
    for (Wire& wire : wires_) wire.pump();
  });
}

}  // namespace picket::cli
