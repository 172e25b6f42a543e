#include "common/control/server.hpp"

#include <map>

#include <grpcpp/grpcpp.h>

#include "common/access/client.hpp"
#include "common/control/credentials.hpp"
#include "common/control/stream.hpp"
#include "common/runtime/listener.hpp"
#include "proto/control.grpc.pb.h"

namespace picket::control {
namespace {

constexpr size_t kMaxCallers = 65536;

struct IncomingStream final : Stream {
  void cancel() override { context.TryCancel(); }
  void read(Envelope& envelope, void* tag) override { call.Read(&envelope, tag); }
  void write(const Envelope& envelope, void* tag) override { call.Write(envelope, tag); }

  grpc::ServerContext context;
  grpc::ServerAsyncReaderWriter<Envelope, Envelope> call{&context};
  std::string ip;
};

/// The IP address in gRPC's "ipv4:10.0.0.1:5000" or "ipv6:%5B::1%5D:5000".
std::string ip_of_peer(std::string_view peer) {
  peer = peer.substr(0, peer.rfind(':')).substr(peer.find(':') + 1);
  if (peer.starts_with("%5B")) peer = peer.substr(3, peer.size() - 6);
  if (peer.starts_with('[')) peer = peer.substr(1, peer.size() - 2);
  return std::string(peer);
}

}  // namespace

Status check_protected_mode(bool protected_mode, const std::string& secret, const std::string& ip) {
  if (!protected_mode || !secret.empty() || access::is_loopback(ip)) return {};
  return fail(
      "it is in protected mode. Give every process the same cluster-secret, or set "
      "protected-mode no");
}

class Server::State {
 public:
  State(SharedSecret secret, Handlers handlers)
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
    if (!secret_.get().accepts({given.data(), given.size()}))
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

  SharedSecret secret_;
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
