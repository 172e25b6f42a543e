#include "common/control/transport.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include <absl/synchronization/mutex.h>
#include <grpc/support/log.h>
#include <grpcpp/grpcpp.h>
#include <openssl/crypto.h>
#include <pthread.h>

#include "common/access/client.hpp"
#include "common/base/log.hpp"
#include "common/control/codec.hpp"
#include "common/control/credentials.hpp"
#include "common/runtime/resolver.hpp"
#include "common/runtime/socket.hpp"
#include "proto/control.grpc.pb.h"

// This uses gRPC's completion queues, not its callback API. In gRPC 1.51 the threads behind that
// API sleep for 100 ms after each idle second, which is longer than a failover may take.
namespace picket::control {
namespace {

using wire::Envelope;

constexpr const char* kSecretHeader = "picket-secret-bin";
constexpr Duration kFirstRedial = 10ms;
constexpr Duration kLongestRedial = 250ms;
constexpr int kConnectTimeoutMs = 2000;
constexpr std::pair<const char*, int> kChannelOptions[] = {
    {GRPC_ARG_KEEPALIVE_TIME_MS, 2000},
    {GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 5000},
    {GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0},
    {GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0},
    {GRPC_ARG_HTTP2_BDP_PROBE, 0},
    {GRPC_ARG_ENABLE_CHANNELZ, 0},
    {GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, kMaxMessageBytes},
};

/// Keeps gRPC running until the process ends, and sends its chatter to the debug log.
void start_grpc() {
  static std::once_flag once;
  std::call_once(once, [] {
    gpr_set_log_function([](gpr_log_func_args* line) { log::debug("gRPC: {}", line->message); });
    // Debian builds Abseil with a debugging aid that searches a graph at every nested lock.
    absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
    grpc_init();
  });
}

/// Carries the completions of a gRPC queue over to an event loop.
class Pump {
 public:
  using Completion = std::function<void(bool ok)>;

  Pump(runtime::EventLoop& loop, grpc::CompletionQueue& queue)
      : queue_(queue), thread_([this, &loop] { run(loop); }) {}
  ~Pump() {
    discard();
    queue_.Shutdown();
    thread_.join();
  }

  static void* tag(Completion completion) { return new Completion(std::move(completion)); }

  /// From now on completions are destroyed, not run, which releases the calls that they hold.
  void discard() {
    std::deque<Ready> dropped;
    const std::lock_guard lock(inbox_->mutex);
    inbox_->open = false;
    dropped.swap(inbox_->ready);
  }

 private:
  struct Ready {
    std::unique_ptr<Completion> completion;
    bool ok = false;
  };
  struct Inbox {
    std::mutex mutex;
    std::deque<Ready> ready;
    bool open = true;

    void run_next() {
      std::unique_lock lock(mutex);
      if (ready.empty()) return;
      const Ready next = std::move(ready.front());
      ready.pop_front();
      lock.unlock();
      (*next.completion)(next.ok);
    }
  };

  void run(runtime::EventLoop& loop) {
    pthread_setname_np(pthread_self(), "grpc-queue");
    void* tag = nullptr;
    bool ok = false;
    while (queue_.Next(&tag, &ok)) {
      std::unique_ptr<Completion> completion(static_cast<Completion*>(tag));
      std::unique_lock lock(inbox_->mutex);
      if (!inbox_->open) continue;
      inbox_->ready.push_back({std::move(completion), ok});
      lock.unlock();
      loop.post([inbox = inbox_] { inbox->run_next(); });
    }
  }

  grpc::CompletionQueue& queue_;
  std::shared_ptr<Inbox> inbox_ = std::make_shared<Inbox>();
  std::thread thread_;
};

/// What both ends of a stream share: one read and at most one write are under way, and each
/// operation keeps the stream alive.
class Stream : public std::enable_shared_from_this<Stream> {
 public:
  virtual ~Stream() = default;

  /// After this no operation starts, and no completion has an effect.
  void abandon() {
    abandoned_ = true;
    cancel();
  }

  void send(const topology::Message& message) {
    if (outbox_.size() == kMaxQueuedMessages) return cancel();
    encode(message, outbox_.emplace_back());
    write_next();
  }

  void* then(Pump::Completion next) {
    return Pump::tag([self = shared_from_this(), next = std::move(next)](bool ok) {
      if (!self->abandoned_) next(ok);
    });
  }

  void start(std::function<void(topology::Message)> on_message, std::function<void()> on_end) {
    on_message_ = std::move(on_message);
    on_end_ = std::move(on_end);
    writable_ = true;
    read_next();
    write_next();
  }

 private:
  virtual void cancel() = 0;
  virtual void read(Envelope& envelope, void* tag) = 0;
  virtual void write(const Envelope& envelope, void* tag) = 0;

  void read_next() {
    read(incoming_, then([this](bool ok) {
           if (!ok) return on_end_();
           auto message = decode(incoming_);
           read_next();
           if (message) return on_message_(message.take());
           log::warning("Ignoring a control message: {}", message.message());
         }));
  }

  void write_next() {
    if (!writable_ || outbox_.empty()) return;
    writable_ = false;
    write(outbox_.front(), then([this](bool ok) {
            outbox_.pop_front();
            writable_ = ok;
            write_next();
          }));
  }

  Envelope incoming_;
  std::deque<Envelope> outbox_;
  bool writable_ = false;
  bool abandoned_ = false;
  std::function<void(topology::Message)> on_message_;
  std::function<void()> on_end_;
};

struct OutgoingStream final : Stream {
  void cancel() override { context.TryCancel(); }
  void read(Envelope& envelope, void* tag) override { call->Read(&envelope, tag); }
  void write(const Envelope& envelope, void* tag) override { call->Write(envelope, tag); }

  grpc::ClientContext context;
  std::unique_ptr<grpc::ClientAsyncReaderWriter<Envelope, Envelope>> call;
  grpc::Status status;
};

struct IncomingStream final : Stream {
  void cancel() override { context.TryCancel(); }
  void read(Envelope& envelope, void* tag) override { call.Read(&envelope, tag); }
  void write(const Envelope& envelope, void* tag) override { call.Write(envelope, tag); }

  grpc::ServerContext context;
  grpc::ServerAsyncReaderWriter<Envelope, Envelope> call{&context};
  std::string ip;
};

/// gRPC is given no names: its own resolver waits for the name server even when the hosts file has
/// the answer. Its targets are of one family, so among IPv6 addresses the others are mapped.
std::string target_of(const runtime::IpAddresses& ips, uint16_t port) {
  const auto is_v6 = [](const std::string& ip) { return ip.find(':') != std::string::npos; };
  const bool v6 = std::ranges::any_of(ips, is_v6);
  std::string target = v6 ? "ipv6:" : "ipv4:";
  for (const std::string& ip : ips)
    target += Address{v6 && !is_v6(ip) ? "::ffff:" + ip : ip, port}.text() + ",";
  target.pop_back();
  return target;
}

/// A channel serves one attempt, so gRPC's backoff never applies.
std::shared_ptr<grpc::Channel> fresh_channel(const Address& address,
                                             const runtime::IpAddresses& ips) {
  grpc::ChannelArguments arguments;
  for (const auto& [name, value] : kChannelOptions) arguments.SetInt(name, value);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, kConnectTimeoutMs);
  const uint16_t port = control_port(address.port);
  arguments.SetString(GRPC_ARG_DEFAULT_AUTHORITY, Address{address.host, port}.text());
  arguments.SetSslTargetNameOverride(address.host);
  return grpc::CreateCustomChannel(target_of(ips, port), channel_credentials(), arguments);
}

/// gRPC has one status code for every network failure, so only the text tells them apart.
Link::Failure failure_of(const grpc::Status& status) {
  const std::string text = status.error_message();
  const auto says = [&](const char* words) { return text.find(words) != std::string::npos; };
  if (says("Connection refused")) return {"connection refused", true};
  if (says("Socket closed") || says("Connection reset") || says("Broken pipe") ||
      says("Cancelling all calls") || says("Cancelled on the server"))
    return {"connection closed", true};
  return {text.empty() ? "connection ended" : text, false};
}

/// The IP address in gRPC's "ipv4:10.0.0.1:5000" or "ipv6:%5B::1%5D:5000".
std::string ip_of_peer(std::string_view peer) {
  peer = peer.substr(0, peer.rfind(':')).substr(peer.find(':') + 1);
  if (peer.starts_with("%5B")) peer = peer.substr(3, peer.size() - 6);
  if (peer.starts_with('[')) peer = peer.substr(1, peer.size() - 2);
  return std::string(peer);
}

}  // namespace

struct Connector::State {
  State(runtime::EventLoop& owner, std::string shared) : loop(owner), secret(std::move(shared)) {}

  runtime::EventLoop& loop;
  std::string secret;
  grpc::CompletionQueue queue{};
  Pump pump{loop, queue};
};

Connector::Connector(runtime::EventLoop& loop, std::string secret) {
  start_grpc();
  state_ = std::make_unique<State>(loop, std::move(secret));
}

Connector::~Connector() = default;

class Link::State {
 public:
  State(Connector::State& connector, Address address, Handlers handlers)
      : connector_(connector),
        address_(std::move(address)),
        handlers_(std::move(handlers)),
        resolver_(connector.loop),
        timer_(connector.loop) {}
  ~State() { drop(); }

  void send(const topology::Message& message) {
    if (stream_) stream_->send(message);
  }

  void dial() {
    drop();
    timer_.cancel();
    stream_ = std::make_shared<OutgoingStream>();
    resolver_.look_up(address_.host, [this](const Result<runtime::IpAddresses>& ips) {
      ips ? call(*ips) : retry({ips.message()});
    });
  }

 private:
  void call(const runtime::IpAddresses& ips) {
    if (!connector_.secret.empty()) stream_->context.AddMetadata(kSecretHeader, connector_.secret);
    stream_->call = wire::Control::NewStub(fresh_channel(address_, ips))
                        ->PrepareAsyncExchange(&stream_->context, &connector_.queue);
    stream_->call->StartCall(stream_->then([this](bool ok) { ok ? await_admission() : finish(); }));
  }

  void drop() {
    if (const auto stream = std::exchange(stream_, nullptr)) stream->abandon();
  }

  void await_admission() {
    stream_->call->ReadInitialMetadata(stream_->then([this](bool ok) {
      if (!ok) return finish();
      stream_->start(
          [this](topology::Message message) {
            pause_ = kFirstRedial;
            if (handlers_.on_message) handlers_.on_message(std::move(message));
          },
          [this] { finish(); });
      if (handlers_.on_open) handlers_.on_open();
    }));
  }

  void finish() {
    stream_->call->Finish(&stream_->status,
                          stream_->then([this](bool) { retry(failure_of(stream_->status)); }));
  }

  void retry(const Failure& failure) {
    drop();
    timer_.after(pause_, [this] { dial(); });
    pause_ = std::min(2 * pause_, kLongestRedial);
    if (handlers_.on_failure) handlers_.on_failure(failure);
  }

  Connector::State& connector_;
  Address address_;
  Handlers handlers_;
  runtime::Resolver resolver_;
  runtime::Timer timer_;
  Duration pause_ = kFirstRedial;
  std::shared_ptr<OutgoingStream> stream_;
};

Link::Link(Connector& connector, const Address& address, Handlers handlers)
    : state_(std::make_unique<State>(*connector.state_, address, std::move(handlers))) {
  state_->dial();
}

Link::~Link() = default;
void Link::send(const topology::Message& message) { state_->send(message); }
void Link::redial() { state_->dial(); }

Status check_protected_mode(bool protected_mode, const std::string& secret, const std::string& ip) {
  if (!protected_mode || !secret.empty() || access::is_loopback(ip)) return {};
  return fail(
      "it is in protected mode. Give every process the same cluster-secret, or set "
      "protected-mode no");
}

class Server::State {
 public:
  State(std::string secret, Handlers handlers)
      : secret_(std::move(secret)), handlers_(std::move(handlers)) {}

  ~State() {
    if (!server_) return;
    listener_.reset();
    pump_->discard();
    for (const auto& [id, stream] : callers_) stream->abandon();
    callers_.clear();
    server_->Shutdown(std::chrono::system_clock::now());
    pump_.reset();
  }

  Status listen(runtime::EventLoop& loop, const Options& options) {
    grpc::ServerBuilder builder;
    for (const auto& [name, value] : kChannelOptions) builder.AddChannelArgument(name, value);
    // gRPC's own acceptor stops for good after one failure, such as a lack of descriptors.
    acceptor_ = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD, credentials_);
    builder.RegisterService(&service_);
    queue_ = builder.AddCompletionQueue();
    server_ = builder.BuildAndStart();
    if (!server_) return fail("cannot start gRPC");
    pump_.emplace(loop, *queue_);
    accept();
    auto listener = runtime::Listener::open(
        loop, options.bind, control_port(options.port), [this](runtime::Socket socket) {
          grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters connection;
          connection.fd = socket.release();
          acceptor_->HandleNewConnection(&connection);
        });
    if (!listener)
      return fail("{} (the control port for port {})", listener.message(), options.port);
    listener_.emplace(listener.take());
    return {};
  }

  [[nodiscard]] IncomingStream* find(CallerId caller) const {
    const auto found = callers_.find(caller);
    return found == callers_.end() ? nullptr : found->second.get();
  }

 private:
  void accept() {
    const auto stream = std::make_shared<IncomingStream>();
    service_.RequestExchange(&stream->context, &stream->call, queue_.get(), queue_.get(),
                             stream->then([this, stream](bool ok) {
                               if (!ok) return;
                               accept();
                               greet(stream);
                             }));
  }

  Status admit(const IncomingStream& stream) const {
    const auto& headers = stream.context.client_metadata();
    const auto header = headers.find(kSecretHeader);
    const grpc::string_ref given = header == headers.end() ? "" : header->second;
    if (given.size() != secret_.size() ||
        CRYPTO_memcmp(given.data(), secret_.data(), given.size()) != 0)
      return fail("the two processes differ in cluster-secret (or masterauth)");
    if (callers_.size() == kMaxCallers) return fail("too many control connections");
    return handlers_.admit ? handlers_.admit(stream.ip) : Status{};
  }

  void greet(const std::shared_ptr<IncomingStream>& stream) {
    stream->ip = ip_of_peer(stream->context.peer());
    if (const Status admitted = admit(*stream); !admitted) {
      stream->call.Finish({grpc::PERMISSION_DENIED, admitted.message()}, stream->then([](bool) {}));
      return;
    }
    const CallerId id = ++last_caller_;
    callers_.emplace(id, stream);
    stream->call.SendInitialMetadata(stream->then([this, id](bool ok) {
      if (!ok) return close(id);
      find(id)->start(
          [this, id](topology::Message message) { handlers_.on_message(id, std::move(message)); },
          [this, id] { close(id); });
    }));
  }

  void close(CallerId id) {
    find(id)->abandon();
    callers_.erase(id);
    if (handlers_.on_closed) handlers_.on_closed(id);
  }

  std::string secret_;
  Handlers handlers_;
  std::shared_ptr<grpc::ServerCredentials> credentials_ = server_credentials();
  wire::Control::AsyncService service_;
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor_;
  std::optional<runtime::Listener> listener_;
  std::optional<Pump> pump_;
  std::map<CallerId, std::shared_ptr<IncomingStream>> callers_;
  CallerId last_caller_ = 0;
};

Result<std::unique_ptr<Server>> Server::open(runtime::EventLoop& loop, const Options& options,
                                             Handlers handlers) {
  start_grpc();
  auto state = std::make_unique<State>(options.secret, std::move(handlers));
  TRY(state->listen(loop, options));
  return std::unique_ptr<Server>(new Server(std::move(state)));
}

Server::Server(std::unique_ptr<State> state) : state_(std::move(state)) {}
Server::~Server() = default;

void Server::send(CallerId caller, const topology::Message& message) {
  if (IncomingStream* stream = state_->find(caller)) stream->send(message);
}

std::string Server::ip_of(CallerId caller) const {
  const IncomingStream* stream = state_->find(caller);
  return stream ? stream->ip : "";
}

}  // namespace picket::control
