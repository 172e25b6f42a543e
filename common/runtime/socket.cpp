#include "common/runtime/socket.hpp"

#include <algorithm>

#include <boost/asio/post.hpp>

#include "common/runtime/tcp.hpp"
#include "common/runtime/tls/session.hpp"

namespace picket::runtime {
namespace {

constexpr size_t kSmallestRead = 2 * 1024;
constexpr size_t kLargestRead = 256 * 1024;
constexpr size_t kIdleBufferLimit = 2 * kLargestRead;
constexpr size_t kLargestSeal = 64 * 1024;

/// The block that a thread's sockets take turns to write their replies in. So it stays in the
/// cache, and an idle connection holds none.
Buffer& spare_output() {
  thread_local Buffer spare;
  return spare;
}

Address to_address(const tcp::endpoint& endpoint) {
  return {endpoint.address().to_string(), endpoint.port()};
}

}  // namespace

struct Socket::State : std::enable_shared_from_this<State> {
  explicit State(TcpSocket connected) : socket(std::move(connected)) {
    error_code ignored;
    socket.non_blocking(true, ignored);
    socket.set_option(tcp::no_delay{true}, ignored);
    socket.set_option(asio::socket_base::keep_alive{true}, ignored);
    peer = socket.remote_endpoint(ignored);
  }

  void read() {
    if (reading || paused || handler == nullptr) return;
    reading = true;
    input.recycle(kIdleBufferLimit);
    if (encryption) [[unlikely]]
      return read_sealed();
    char* room = input.reserve(read_size);
    socket.async_read_some(
        asio::buffer(room, read_size),
        [self = shared_from_this()](error_code error, size_t size) { self->on_read(error, size); });
  }

  void on_read(error_code error, size_t size) {
    if (error) return close(error);
    input.commit(size);
    if (size == read_size) read_size = std::min(4 * read_size, kLargestRead);
    deliver();
    reading = false;
    read();
  }

  void deliver() {
    if (output.empty() && output.capacity() < spare_output().capacity())
      output.swap(spare_output());
    if (handler != nullptr) handler->on_input();
  }

  void recycle_output() {
    output.recycle(kIdleBufferLimit);
    if (output.empty() && output.capacity() > spare_output().capacity())
      output.swap(spare_output());
  }

  /// The sealed bytes land in the very room that they are then opened into, so that input stays
  /// where it is from here on, as it does without TLS.
  void read_sealed() {
    tls::Session& session = *encryption->session;
    char* room = input.reserve(session.room_to_open(read_size));
    auto done = [self = shared_from_this(), room](error_code error, size_t size) {
      self->on_sealed(error, {room, size});
    };
    if (session.ending().empty() && !session.has_unopened()) {
      return socket.async_read_some(asio::buffer(room, read_size), std::move(done));
    }
    asio::post(socket.get_executor(), [done] { done({}, 0); });
  }

  void on_sealed(error_code error, std::string_view sealed) {
    tls::Session& session = *encryption->session;
    if (error) return close(error);
    if (!session.ending().empty()) return close(session.ending());
    if (sealed.size() == read_size) read_size = std::min(4 * read_size, kLargestRead);
    const size_t before = input.size();
    session.receive(sealed);
    session.open(input);
    if (input.size() > before) deliver();
    reading = false;
    read();
  }

  /// Output counts as sent only once all that it was sealed into has left.
  error_code write_sealed() {
    error_code error;
    Buffer& sealed = encryption->sealed;
    while (sent < flushed && !error) {
      if (sealed.empty()) {
        encryption->sealed_from = std::min<uint64_t>(flushed - sent, kLargestSeal);
        if (!encryption->session->seal({output.data(), encryption->sealed_from}, sealed)) {
          return asio::error::broken_pipe;
        }
      }
      sealed.consume(socket.write_some(asio::buffer(sealed.view()), error));
      if (!sealed.empty()) continue;
      sealed.clear();
      output.consume(encryption->sealed_from);
      sent += encryption->sealed_from;
    }
    return error;
  }

  void write() {
    if (corked) return;
    error_code error;
    if (encryption) [[unlikely]]
      error = write_sealed();
    while (sent < flushed && !error) {
      const size_t size = socket.write_some(asio::buffer(output.data(), flushed - sent), error);
      output.consume(size);
      sent += size;
    }
    if (!error) return recycle_output();
    writing = true;
    if (error != asio::error::would_block) {
      return asio::post(socket.get_executor(),
                        [self = shared_from_this(), error] { self->close(error); });
    }
    socket.async_wait(tcp::socket::wait_write,
                      [self = shared_from_this()](error_code why) { self->on_writable(why); });
  }

  void on_writable(error_code error) {
    if (error) return close(error);
    writing = false;
    write();
    if (!writing && handler != nullptr) handler->on_drained();
  }

  void close(error_code error) {
    close(error == asio::error::eof ? "closed by the peer" : error.message());
  }

  void close(const std::string& cause) {
    if (Handler* last = std::exchange(handler, nullptr)) last->on_closed(cause);
  }

  struct Encryption {
    std::unique_ptr<tls::Session> session;
    Buffer sealed;           ///< Not yet sent.
    size_t sealed_from = 0;  ///< The bytes at the front of `output` that went into it.
  };

  TcpSocket socket;
  tcp::endpoint peer;
  Handler* handler = nullptr;
  std::unique_ptr<Encryption> encryption;
  Buffer input;
  Buffer output;
  size_t read_size = kSmallestRead;
  uint64_t sent = 0;
  uint64_t flushed = 0;
  bool reading = false;
  bool writing = false;
  bool paused = false;
  bool corked = false;
};

Socket to_socket(TcpSocket connected) {
  return Socket{std::make_shared<Socket::State>(std::move(connected))};
}

Socket::Socket(std::shared_ptr<State> state)
    : state_(std::move(state)), input_(&state_->input), output_(&state_->output) {}

Socket::~Socket() {
  if (!state_) return;
  state_->handler = nullptr;
  error_code ignored;
  if (const auto& encryption = state_->encryption; encryption && encryption->sealed.empty()) {
    encryption->session->say_goodbye(encryption->sealed);
    state_->socket.write_some(asio::buffer(encryption->sealed.view()), ignored);
  }
  state_->socket.close(ignored);
}

void Socket::encrypt(std::unique_ptr<tls::Session> session) {
  INVARIANT(!state_->reading && !state_->writing && input_->empty() && output_->empty());
  state_->encryption = std::make_unique<State::Encryption>(State::Encryption{std::move(session)});
  state_->handler = nullptr;
  state_->sent = state_->flushed = 0;
}

void Socket::start(Handler& handler) {
  state_->handler = &handler;
  resume_reading();
}

void Socket::move_to(EventLoop& loop) {
  INVARIANT(state_->handler == nullptr);
  state_->socket = {loop.context().get_executor(), state_->peer.protocol(),
                    state_->socket.release()};
  state_->socket.non_blocking(true);
}

int Socket::release() { return state_->socket.release(); }

void Socket::pause_reading() { state_->paused = true; }

void Socket::resume_reading() {
  state_->paused = false;
  state_->read();
}

void Socket::flush_to(uint64_t position) {
  if (position <= state_->flushed) return;
  state_->flushed = position;
  if (!state_->writing) state_->write();
}

void Socket::set_corked(bool corked) {
  state_->corked = corked;
  if (backlog() > 0 && !state_->writing) state_->write();
}

uint64_t Socket::output_end() const { return state_->sent + output_->size(); }
size_t Socket::backlog() const { return state_->flushed - state_->sent; }
Address Socket::remote() const { return to_address(state_->peer); }
bool Socket::is_loopback() const { return state_->peer.address().is_loopback(); }
int Socket::descriptor() const { return state_->socket.native_handle(); }

Address Socket::local() const {
  error_code ignored;
  return to_address(state_->socket.local_endpoint(ignored));
}

}  // namespace picket::runtime
