#include "common/control/connection.hpp"

#include <algorithm>

#include <grpcpp/grpcpp.h>

#include "common/control/credentials.hpp"
#include "common/control/stream.hpp"
#include "common/runtime/resolver.hpp"
#include "proto/control.grpc.pb.h"

namespace picket::control {
namespace {

constexpr Duration kFirstRedial = 10ms;
constexpr Duration kLongestRedial = 250ms;
constexpr int kConnectTimeoutMs = 2000;

struct OutgoingStream final : Stream {
  void cancel() override { context.TryCancel(); }
  void read(Envelope& envelope, void* tag) override { call->Read(&envelope, tag); }
  void write(const Envelope& envelope, void* tag) override { call->Write(envelope, tag); }

  grpc::ClientContext context;
  std::unique_ptr<grpc::ClientAsyncReaderWriter<Envelope, Envelope>> call;
  grpc::Status status;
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
Connection::Failure failure_of(const grpc::Status& status) {
  const std::string text = status.error_message();
  const auto says = [&](const char* words) { return text.find(words) != std::string::npos; };
  if (says("Connection refused")) return {"connection refused", true};
  if (says("Socket closed") || says("Connection reset") || says("Broken pipe") ||
      says("Cancelling all calls") || says("Cancelled on the server"))
    return {"connection closed", true};
  return {text.empty() ? "connection ended" : text, false};
}

}  // namespace

struct Connector::State {
  State(runtime::EventLoop& owner, SharedSecret shared) : loop(owner), secret(std::move(shared)) {}

  runtime::EventLoop& loop;
  SharedSecret secret;
  grpc::CompletionQueue queue{};
  Pump pump{loop, queue};
};

Connector::Connector(runtime::EventLoop& loop, SharedSecret secret) {
  start_grpc();
  state_ = std::make_unique<State>(loop, std::move(secret));
}

Connector::~Connector() = default;

class Connection::State {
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
    const std::string proof = connector_.secret.get().proof();
    if (!proof.empty()) stream_->context.AddMetadata(kSecretHeader, proof);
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

Connection::Connection(Connector& connector, const Address& address, Handlers handlers)
    : state_(std::make_unique<State>(*connector.state_, address, std::move(handlers))) {
  state_->dial();
}

Connection::~Connection() = default;
void Connection::send(const topology::Message& message) { state_->send(message); }
void Connection::redial() { state_->dial(); }

}  // namespace picket::control
