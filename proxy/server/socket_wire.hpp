#pragma once

#include <atomic>
#include <optional>

#include "common/runtime/dialer.hpp"
#include "proxy/relay/host.hpp"

namespace picket::proxy {

/// A Wire over TCP. Used on its loop's thread only.
class SocketWire : public Wire, private runtime::Socket::Handler {
 public:
  void start(Wire::Handler& handler) override;
  [[nodiscard]] std::string_view input() const override { return socket_->input(); }
  void consume(size_t bytes) override { socket_->consume(bytes); }
  void set_reading(bool reading) override;
  [[nodiscard]] Buffer& output() override { return socket_->output(); }
  void flush() override { socket_->flush(); }

 protected:
  void adopt(runtime::Socket socket) { socket_.emplace(std::move(socket)); }

 private:
  void on_input() override { handler_->on_input(); }
  void on_drained() override { handler_->on_drained(); }
  void on_closed(std::string_view cause) override { handler_->on_closed(cause); }

  std::optional<runtime::Socket> socket_;
  Wire::Handler* handler_ = nullptr;
};

/// A client's connection, which counts in `open` while it lasts.
class AcceptedWire final : public SocketWire {
 public:
  AcceptedWire(runtime::Socket socket, std::atomic<size_t>& open) : open_(open) {
    adopt(std::move(socket));
    ++open_;
  }
  ~AcceptedWire() override { --open_; }

 private:
  std::atomic<size_t>& open_;
};

/// A connection to a node.
class DialledWire final : public SocketWire {
 public:
  DialledWire(runtime::EventLoop& loop, const Address& address, Duration delay,
              Wire::Handler& handler);

 private:
  void dial(const Address& address, Wire::Handler& handler);

  runtime::Timer delay_;
  runtime::Dialer dialer_;
};

}  // namespace picket::proxy
