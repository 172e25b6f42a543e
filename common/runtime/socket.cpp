#include "common/runtime/socket.hpp"

#include <algorithm>
#include <atomic>

#include <boost/asio/post.hpp>
#include <netinet/tcp.h>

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

std::atomic<int> keepalive_seconds = 300;

void keep_alive(int descriptor) {
  constexpr int kProbes = 3;
  const int idle = keepalive_seconds;
  if (idle == 0) return;
  const auto set = [descriptor](int level, int option, int value) {
    setsockopt(descriptor, level, option, &value, sizeof value);
  };
  set(IPPROTO_TCP, TCP_KEEPIDLE, idle);
  set(IPPROTO_TCP, TCP_KEEPINTVL, std::max(idle / kProbes, 1));
  set(IPPROTO_TCP, TCP_KEEPCNT, kProbes);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
}

Address to_address(const tcp::endpoint& endpoint) {
  return {endpoint.address().to_string(), endpoint.port()};
}

}  // namespace

struct Socket::State final : io::Socket::Driver, std::enable_shared_from_this<State> {
  State(TcpSocket connected, std::string path)
      : socket(std::move(connected)), unix_path(std::move(path)) {
    error_code ignored;
    socket.non_blocking(true, ignored);
    if (is_unix()) return;
    socket.set_option(tcp::no_delay{true}, ignored);
    keep_alive(socket.native_handle());
    peer = socket.remote_endpoint(ignored);
  }

  void read() override {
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

  void write() override {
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

  void shut() override {
    error_code ignored;
    if (encryption && encryption->sealed.empty()) {
      encryption->session->say_goodbye(encryption->sealed);
      socket.write_some(asio::buffer(encryption->sealed.view()), ignored);
    }
    socket.close(ignored);
  }

  [[nodiscard]] bool is_unix() const { return !unix_path.empty(); }
  [[nodiscard]] Address remote() const override {
    return is_unix() ? Address{unix_path} : to_address(peer);
  }
  [[nodiscard]] Address local() const override {
    if (is_unix()) return {unix_path};
    error_code ignored;
    return to_address(socket.local_endpoint(ignored));
  }
  [[nodiscard]] bool is_loopback() const override {
    return is_unix() || peer.address().is_loopback();
  }
  [[nodiscard]] int descriptor() override { return socket.native_handle(); }

  struct Encryption {
    std::unique_ptr<tls::Session> session;
    Buffer sealed;           ///< Not yet sent.
    size_t sealed_from = 0;  ///< The bytes at the front of `output` that went into it.
  };

  TcpSocket socket;
  std::string unix_path;
  tcp::endpoint peer;
  std::unique_ptr<Encryption> encryption;
  size_t read_size = kSmallestRead;
  bool reading = false;
};

Socket to_socket(TcpSocket connected, std::string unix_path) {
  return Socket{std::make_shared<Socket::State>(std::move(connected), std::move(unix_path))};
}

void set_keepalive(std::chrono::seconds idle) {
  constexpr std::chrono::seconds kKernelsLongest{32767};
  keepalive_seconds = static_cast<int>(std::min(idle, kKernelsLongest).count());
}

Socket::Socket(std::shared_ptr<State> state) : io::Socket(std::move(state)) {}

Socket::State& Socket::state() const { return static_cast<State&>(driver()); }

void Socket::encrypt(std::unique_ptr<tls::Session> session) {
  INVARIANT(!state().reading && !state().writing && input().empty() && output().empty());
  state().encryption = std::make_unique<State::Encryption>(State::Encryption{std::move(session)});
  state().handler = nullptr;
  state().sent = state().flushed = 0;
}

void Socket::move_to(EventLoop& loop) {
  INVARIANT(state().handler == nullptr);
  state().socket = {loop.context().get_executor(), state().peer.protocol(),
                    state().socket.release()};
  state().socket.non_blocking(true);
}

int Socket::release() { return state().socket.release(); }

}  // namespace picket::runtime
