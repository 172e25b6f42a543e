#pragma once

#include <memory>
#include <string_view>

#include "common/base/address.hpp"
#include "common/base/buffer.hpp"

namespace picket::io {

/// A buffered connection on a Loop. Destroying it closes it, also from inside its handler; no
/// handler is called afterwards, and none is ever called from inside a Socket method.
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

  /// What moves the bytes. The buffers are plain members, so a request costs no virtual call.
  struct Driver {
    virtual ~Driver() = default;

    /// Goes on filling `input` and telling `handler`, for as long as it is not `paused`.
    virtual void read() = 0;
    /// Starts sending: takes bytes off the front of `output` and adds them to `sent`, until that
    /// reaches `flushed`. It sets `writing` for as long as
    /// it waits for the peer, and calls on_drained() when that wait has ended.
    virtual void write() = 0;
    /// The Socket is gone, and `handler` is null.
    virtual void shut() = 0;

    [[nodiscard]] virtual Address remote() const = 0;
    [[nodiscard]] virtual Address local() const = 0;
    [[nodiscard]] virtual bool is_loopback() const = 0;
    [[nodiscard]] virtual int descriptor() = 0;

    Handler* handler = nullptr;
    Buffer input;
    Buffer output;
    uint64_t sent = 0;
    uint64_t flushed = 0;
    bool writing = false;
    bool paused = false;
  };

  explicit Socket(std::shared_ptr<Driver> driver) : driver_(std::move(driver)) {}
  Socket(Socket&&) noexcept = default;
  Socket& operator=(Socket&&) = delete;
  ~Socket();

  /// Starts reading; a later call changes the handler.
  void start(Handler& handler);

  /// Bytes received and not yet consumed. A view stays valid until control returns to the loop or
  /// resume_reading() is called.
  [[nodiscard]] std::string_view input() const { return driver_->input.view(); }
  void consume(size_t bytes) { driver_->input.consume(bytes); }
  /// A read that is already under way may still deliver once.
  void pause_reading() { driver_->paused = true; }
  void resume_reading();

  /// Bytes not yet sent. Append at any time; nothing leaves until a flush.
  [[nodiscard]] Buffer& output() const { return driver_->output; }
  void flush() { flush_to(output_end()); }
  /// Sends output up to a value that output_end() once had, and holds back the rest.
  void flush_to(uint64_t position);
  /// The number of bytes ever appended to output().
  [[nodiscard]] uint64_t output_end() const { return driver_->sent + driver_->output.size(); }
  /// Flushed bytes that the peer has not taken yet.
  [[nodiscard]] size_t backlog() const { return driver_->flushed - driver_->sent; }

  [[nodiscard]] Address remote() const { return driver_->remote(); }
  [[nodiscard]] Address local() const { return driver_->local(); }
  [[nodiscard]] bool is_loopback() const { return driver_->is_loopback(); }
  [[nodiscard]] int descriptor() const { return driver_->descriptor(); }

 protected:
  [[nodiscard]] Driver& driver() const { return *driver_; }

 private:
  std::shared_ptr<Driver> driver_;
};

}  // namespace picket::io
