#include "common/runtime/socket.hpp"

#include <algorithm>
#include <atomic>

#include <netinet/tcp.h>
#include <sys/socket.h>

#include "common/runtime/poller.hpp"
#include "common/runtime/tcp.hpp"
#include "common/runtime/tls/session.hpp"

namespace picket::runtime {
namespace {

constexpr size_t kUsualRead = 64 * 1024;
constexpr size_t kLargestRead = 256 * 1024;
/// More unconsumed input than this is not worth copying in and out of the spare block.
constexpr size_t kMostCarriedInput = 8 * 1024;
constexpr size_t kIdleBufferLimit = 2 * kLargestRead;
constexpr size_t kLargestSeal = 64 * 1024;

/// The blocks that a thread's sockets take turns to read into and to write their replies in. So
/// they stay in the cache, and an idle connection holds none.
struct SpareBlocks {
  Buffer input;
  Buffer output;
};
thread_local SpareBlocks spare_blocks;

/// Gives `buffer` the block of `other`, and the reverse. The bytes stay with `buffer`.
void trade_blocks(Buffer& buffer, Buffer& other) {
  other.clear();
  other.append(buffer.view());
  buffer.swap(other);
}

std::atomic<int> keepalive_seconds = 300;

void set_tcp_options(int descriptor) {
  constexpr int kProbes = 3;
  const auto set = [descriptor](int level, int option, int value) {
    setsockopt(descriptor, level, option, &value, sizeof value);
  };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  const int idle = keepalive_seconds;
  if (idle == 0) return;
  set(IPPROTO_TCP, TCP_KEEPIDLE, idle);
  set(IPPROTO_TCP, TCP_KEEPINTVL, std::max(idle / kProbes, 1));
  set(IPPROTO_TCP, TCP_KEEPCNT, kProbes);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
}

Address to_address(const tcp::endpoint& endpoint) {
  return {endpoint.address().to_string(), endpoint.port()};
}

}  // namespace

struct Socket::State final : io::Socket::Driver, Watcher, std::enable_shared_from_this<State> {
  State(EventLoop& loop, int connected, std::string path)
      : Watcher(loop.poller(), connected), unix_path(std::move(path)) {
    if (is_unix()) return;
    set_tcp_options(connected);
    peer = endpoint_of(connected, getpeername);
  }

  using Watcher::move_to;
  using Watcher::release;

  void read() override {
    watch(true);
    if (can_receive()) revisit();
  }

  void on_news(News news) override {
    const std::shared_ptr<State> alive = shared_from_this();
    readable |= news.input;
    ending |= news.end;
    if (writing && news.room && !failure) {
      writing = false;
      write();
      if (!writing && handler != nullptr) handler->on_drained();
    }
    if (can_receive()) receive();
    // What the peer sent before it broke off may say why.
    if (can_receive()) return revisit();
    if (failure) close(failure.message());
  }

  [[nodiscard]] bool can_receive() const {
    if (paused || handler == nullptr) return false;
    return readable || (encryption && encryption->has_news());
  }

  void receive() {
    const bool borrows = input.size() <= kMostCarriedInput;
    if (borrows) trade_blocks(input, spare_blocks.input);
    const size_t before = input.size();
    const size_t most = borrows ? kUsualRead : kLargestRead;
    const Status open = encryption ? receive_sealed(most) : receive_plain(most);
    if (input.size() > before) deliver();
    if (borrows && input.size() <= kMostCarriedInput) trade_blocks(input, spare_blocks.input);
    input.recycle(0);
    if (!open) close(open.message());
  }

  /// The bytes that have come, if any, in `room`.
  Result<std::string_view> take_from_kernel(char* room, size_t most) {
    const ssize_t size = recv(file(), room, most, 0);
    if (size == 0) return fail(kClosedByPeer);
    if (size < 0 && errno != EAGAIN) return fail(error_in_errno().message());
    // After a short read the kernel has no more, and tells of whatever comes next.
    readable = size > 0 && (ending || static_cast<size_t>(size) == most);
    return std::string_view{room, static_cast<size_t>(std::max<ssize_t>(size, 0))};
  }

  Status receive_plain(size_t most) {
    input.commit(TRY(take_from_kernel(input.reserve(most), most)).size());
    return {};
  }

  /// The sealed bytes land in the very room that they are then opened into.
  Status receive_sealed(size_t most) {
    tls::Session& session = *encryption->session;
    if (!session.ending().empty()) return fail(session.ending());
    char* room = input.reserve(session.room_to_open(most));
    if (!session.has_unopened()) session.receive(TRY(take_from_kernel(room, most)));
    session.open(input);
    return {};
  }

  void deliver() {
    if (output.empty() && output.capacity() < spare_blocks.output.capacity())
      output.swap(spare_blocks.output);
    handler->on_input();
  }

  void recycle_output() {
    output.recycle(kIdleBufferLimit);
    if (output.empty() && output.capacity() > spare_blocks.output.capacity())
      output.swap(spare_blocks.output);
  }

  /// Returns how many of `bytes` the kernel took. If not all, `writing` is set.
  size_t give_to_kernel(std::string_view bytes) {
    size_t taken = 0;
    while (taken < bytes.size() && !writing) {
      const ssize_t size = send(file(), bytes.data() + taken, bytes.size() - taken, MSG_NOSIGNAL);
      if (size < 0 && errno != EAGAIN) failure = error_in_errno();
      size < 0 ? void(writing = true) : void(taken += size);
    }
    return taken;
  }

  /// Output counts as sent only once all that it was sealed into has left.
  void write_sealed() {
    Buffer& sealed = encryption->sealed;
    while (sent < flushed) {
      if (sealed.empty()) {
        encryption->sealed_from = std::min<uint64_t>(flushed - sent, kLargestSeal);
        if (!encryption->session->seal({output.data(), encryption->sealed_from}, sealed)) {
          failure = asio::error::broken_pipe;
          writing = true;
          return;
        }
      }
      sealed.consume(give_to_kernel(sealed.view()));
      if (writing) return;
      sealed.clear();
      count_as_sent(encryption->sealed_from);
    }
  }

  void count_as_sent(size_t bytes) {
    output.consume(bytes);
    sent += bytes;
  }

  void write() override {
    encryption ? write_sealed() : count_as_sent(give_to_kernel({output.data(), flushed - sent}));
    if (!writing) return recycle_output();
    failure ? revisit() : watch(true);
  }

  void close(std::string_view cause) {
    if (Handler* last = std::exchange(handler, nullptr)) last->on_closed(cause);
  }

  void shut() override {
    if (encryption && !writing) {
      encryption->session->say_goodbye(encryption->sealed);
      give_to_kernel(encryption->sealed.view());
    }
    reset();
  }

  [[nodiscard]] bool is_unix() const { return !unix_path.empty(); }
  [[nodiscard]] Address remote() const override {
    return is_unix() ? Address{unix_path} : to_address(peer);
  }
  [[nodiscard]] Address local() const override {
    return is_unix() ? Address{unix_path} : to_address(endpoint_of(file(), getsockname));
  }
  [[nodiscard]] bool is_loopback() const override {
    return is_unix() || peer.address().is_loopback();
  }
  [[nodiscard]] int descriptor() override { return file(); }

  struct Encryption {
    [[nodiscard]] bool has_news() const {
      return session->has_unopened() || !session->ending().empty();
    }

    std::unique_ptr<tls::Session> session;
    Buffer sealed;           ///< Not yet sent.
    size_t sealed_from = 0;  ///< The bytes at the front of `output` that went into it.
  };

  std::string unix_path;
  tcp::endpoint peer;
  std::unique_ptr<Encryption> encryption;
  error_code failure;     ///< Of a write. `writing` stays set for good.
  bool readable = false;  ///< The kernel may have input, or the end of it.
  bool ending = false;
};

Socket to_socket(EventLoop& loop, int connected, std::string unix_path) {
  return Socket{std::make_shared<Socket::State>(loop, connected, std::move(unix_path))};
}

void set_keepalive(std::chrono::seconds idle) {
  constexpr std::chrono::seconds kKernelsLongest{32767};
  keepalive_seconds = static_cast<int>(std::min(idle, kKernelsLongest).count());
}

Socket::Socket(std::shared_ptr<State> state) : io::Socket(std::move(state)) {}

Socket::State& Socket::state() const { return static_cast<State&>(driver()); }

void Socket::encrypt(std::unique_ptr<tls::Session> session) {
  INVARIANT(state().paused && !state().writing && input().empty() && output().empty());
  state().encryption = std::make_unique<State::Encryption>(State::Encryption{std::move(session)});
  state().handler = nullptr;
  state().sent = state().flushed = 0;
}

void Socket::move_to(EventLoop& loop) {
  INVARIANT(state().handler == nullptr);
  state().move_to(loop.poller());
}

int Socket::release() { return state().release(); }

}  // namespace picket::runtime
