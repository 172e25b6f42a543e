#include "common/runtime/socket.hpp"

#include <algorithm>

#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/post.hpp>

#include "common/base/log.hpp"
#include "common/runtime/resolver.hpp"
#include "common/runtime/tls/handshake.hpp"

namespace picket::runtime {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
// Naming the executor spares every operation a type-erased copy of it.
using Executor = asio::io_context::executor_type;
using TcpSocket = asio::basic_stream_socket<tcp, Executor>;
using Endpoints = std::vector<tcp::endpoint>;

namespace {

constexpr size_t kSmallestRead = 2 * 1024;
constexpr size_t kLargestRead = 256 * 1024;
constexpr size_t kIdleBufferLimit = 2 * kLargestRead;
constexpr size_t kLargestSeal = 64 * 1024;
constexpr Duration kAcceptRetry = 100ms;

/// The block that a thread's sockets take turns to write their replies in. So it stays in the
/// cache, and an idle connection holds none.
Buffer& spare_output() {
  thread_local Buffer spare;
  return spare;
}

Address to_address(const tcp::endpoint& endpoint) {
  return {endpoint.address().to_string(), endpoint.port()};
}

Endpoints to_endpoints(const IpAddresses& ips, uint16_t port) {
  Endpoints endpoints;
  for (const std::string& ip : ips) endpoints.emplace_back(asio::ip::make_address(ip), port);
  return endpoints;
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

struct Listener::Acceptor : std::enable_shared_from_this<Acceptor> {
  Acceptor(EventLoop& loop, OnAccept callback)
      : acceptor(loop.context().get_executor()), retry(loop), on_accept(std::move(callback)) {}

  error_code listen(const std::string& host, uint16_t port) {
    error_code error;
    const std::string name = host == "*" ? "0.0.0.0" : host == "::*" ? "::" : host;
    const auto ips = resolve(name);
    if (!ips) return asio::error::host_not_found;
    const Endpoints found = to_endpoints(*ips, port);
    const auto v4 = std::ranges::find(found, tcp::v4(), &tcp::endpoint::protocol);
    const tcp::endpoint& endpoint = v4 == found.end() ? found.front() : *v4;
    if (acceptor.open(endpoint.protocol(), error)) return error;
    acceptor.set_option(asio::socket_base::reuse_address{true});
    if (v4 == found.end()) acceptor.set_option(asio::ip::v6_only{true});
    if (acceptor.bind(endpoint, error)) return error;
    return acceptor.listen(asio::socket_base::max_listen_connections, error);
  }

  void accept() {
    acceptor.async_accept([self = shared_from_this()](error_code error, TcpSocket socket) {
      if (!self->acceptor.is_open()) return;
      if (error) {
        // Out of descriptors, most likely. Trying again at once would spin.
        if (!std::exchange(self->failing, true))
          log::warning("cannot accept connections: {}", error.message());
        return self->retry.after(kAcceptRetry, [waiting = self.get()] { waiting->accept(); });
      }
      self->failing = false;
      self->accept();
      self->on_accept(Socket{std::make_shared<Socket::State>(std::move(socket))});
    });
  }

  asio::basic_socket_acceptor<tcp, Executor> acceptor;
  Timer retry;
  OnAccept on_accept;
  bool failing = false;
};

Result<Listener> Listener::open(EventLoop& loop, const std::vector<std::string>& hosts,
                                uint16_t port, const OnAccept& on_accept) {
  Listener listener;
  for (const std::string& entry : hosts) {
    const bool optional = entry.starts_with('-');
    const std::string host = entry.substr(optional ? 1 : 0);
    auto acceptor = std::make_shared<Acceptor>(loop, on_accept);
    if (const error_code error = acceptor->listen(host, port)) {
      if (optional && error != asio::error::address_in_use) continue;
      return fail("cannot listen on {}: {}", Address{host, port}.text(), error.message());
    }
    acceptor->accept();
    listener.acceptors_.push_back(std::move(acceptor));
  }
  if (listener.acceptors_.empty()) return fail("this machine has none of the addresses in `bind`");
  return listener;
}

Listener::~Listener() {
  for (const auto& acceptor : acceptors_) {
    acceptor->retry.cancel();
    acceptor->acceptor.close();
    // It may own connections in mid-handshake, which must end now and not with the loop.
    acceptor->on_accept = nullptr;
  }
}

struct Dialer::Attempt : std::enable_shared_from_this<Attempt> {
  static constexpr Duration kLookUpAgainAfter = 250ms;

  Attempt(Dialer& dialer, Address to)
      : owner(&dialer),
        address(std::move(to)),
        socket(dialer.loop_.context().get_executor()),
        resolver(dialer.loop_),
        next_look_up(dialer.loop_) {}

  void start() {
    resolver.look_up(address.host, [this](const Result<IpAddresses>& ips) {
      if (!ips) return owner->finish(fail("cannot reach {}: {}", address.text(), ips.message()));
      connect(*ips);
      watch_name(*ips);
    });
  }

  /// An address that a pod or a container has left is silent, and caches give it out for a while.
  void watch_name(const IpAddresses& dialled) {
    next_look_up.after(kLookUpAgainAfter, [this, dialled] {
      resolver.look_up(address.host, [this, dialled](const Result<IpAddresses>& ips) {
        if (!ips || std::ranges::find_first_of(*ips, dialled) != ips->end())
          return watch_name(dialled);
        moved_to = *ips;
        error_code ignored;
        socket->close(ignored);  // report() follows.
      });
    });
  }

  void stop_looking_up() {
    next_look_up.cancel();
    resolver.cancel();
  }

  void connect(const IpAddresses& ips) {
    const Endpoints endpoints = to_endpoints(ips, address.port);
    asio::async_connect(*socket, endpoints, [self = shared_from_this()](error_code error, auto) {
      if (self->owner != nullptr) self->report(error);
    });
  }

  void report(error_code error) {
    stop_looking_up();
    if (!moved_to.empty()) return connect(std::exchange(moved_to, {}));
    // Dialling a free local port can be given that very port, and so connect to itself.
    error_code ignored;
    if (!error && socket->local_endpoint(ignored) == socket->remote_endpoint(ignored)) {
      error = asio::error::connection_refused;
    }
    if (error) return owner->finish(fail("cannot reach {}: {}", address.text(), error.message()));
    Socket connected{std::make_shared<Socket::State>(std::move(*socket))};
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
  std::optional<TcpSocket> socket;
  Resolver resolver;
  Timer next_look_up;
  IpAddresses moved_to;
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
  const auto attempt = std::exchange(attempt_, nullptr);
  if (!attempt) return;
  attempt->stop_looking_up();
  attempt->owner = nullptr;
  attempt->handshake.reset();
  error_code ignored;
  attempt->socket->close(ignored);
}

void Dialer::finish(Result<Socket> outcome) {
  const auto done = std::move(done_);
  cancel();
  done(std::move(outcome));
}

}  // namespace picket::runtime
