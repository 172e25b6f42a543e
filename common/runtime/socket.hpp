#pragma once

#include <memory>
#include <string_view>

#include "common/base/address.hpp"
#include "common/base/buffer.hpp"
#include "common/runtime/event_loop.hpp"

namespace picket::runtime {

namespace tls {
class Session;
}

/// A buffered connection on an EventLoop. Destroying it closes it, also from inside its handler;
/// no handler is called afterwards, and none is ever called from inside a Socket method.
class Socket {
 public:
  class Handler {
   public:
    /// More bytes are in input().
    virtual void on_input() = 0;
    /// A send that had to wait for the peer has finished.
    virtual void on_drained() {}
    /// The peer closed the connection, or it broke. The last call.
    virtual void on_closed(std::string_view cause) = 0;

   protected:
    ~Handler() = default;
  };

  struct State;
  explicit Socket(std::shared_ptr<State> state);
  Socket(Socket&&) noexcept = default;
  Socket& operator=(Socket&&) = delete;
  ~Socket();

  /// Starts reading; a later call changes the handler.
  void start(Handler& handler);
  /// Hands a socket that was never started to another loop, on whose thread it is then used.
  void move_to(EventLoop& loop);

  /// Gives up the descriptor of a plain socket that was never started.
  [[nodiscard]] int release();
  /// From now on everything passes through `session`, whose handshake is complete, and the socket
  /// is as if it had never been started. It must be paused, with nothing to read or send.
  void encrypt(std::unique_ptr<tls::Session> session);

  /// Bytes received and not yet consumed. A view stays valid until control returns to the loop or
  /// resume_reading() is called.
  [[nodiscard]] std::string_view input() const { return input_->view(); }
  void consume(size_t bytes) { input_->consume(bytes); }
  /// A read that is already under way may still deliver once.
  void pause_reading();
  void resume_reading();

  /// Bytes not yet sent. Append at any time; nothing leaves until a flush.
  [[nodiscard]] Buffer& output() const { return *output_; }
  void flush() { flush_to(output_end()); }
  /// Sends output up to a value that output_end() once had, and holds back the rest.
  void flush_to(uint64_t position);
  /// The number of bytes ever appended to output().
  [[nodiscard]] uint64_t output_end() const;
  /// While corked nothing is sent, so indexes into output() stay valid even if the loop is polled.
  void set_corked(bool corked);
  /// Flushed bytes that the peer has not taken yet.
  [[nodiscard]] size_t backlog() const;

  [[nodiscard]] Address remote() const;
  [[nodiscard]] Address local() const;
  [[nodiscard]] bool is_loopback() const;
  [[nodiscard]] int descriptor() const;

 private:
  std::shared_ptr<State> state_;
  Buffer* input_;
  Buffer* output_;
};

}  // namespace picket::runtime
