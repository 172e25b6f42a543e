#pragma once

#include <deque>
#include <functional>
#include <memory>

#include <grpc/grpc.h>

#include "common/control/pump.hpp"
#include "common/topology/messages.hpp"
#include "proto/control.pb.h"

// What Connection and Server share. It is slow to compile, so no header includes this.
namespace picket::control {

/// A stream whose peer leaves this many messages unread is closed.
inline constexpr size_t kMaxQueuedMessages = 4096;
inline constexpr int kMaxMessageBytes = 16 << 20;
inline constexpr const char* kSecretHeader = "picket-secret-bin";
inline constexpr std::pair<const char*, int> kChannelOptions[] = {
    {GRPC_ARG_KEEPALIVE_TIME_MS, 2000},
    {GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 5000},
    {GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0},
    {GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0},
    {GRPC_ARG_HTTP2_BDP_PROBE, 0},
    {GRPC_ARG_ENABLE_CHANNELZ, 0},
    {GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, kMaxMessageBytes},
};

/// Keeps gRPC running until the process ends, and sends its chatter to the debug log.
void start_grpc();

/// One end of a stream. One read and at most one write are under way, and each operation keeps the
/// stream alive. Used on its Pump's loop only.
class Stream : public std::enable_shared_from_this<Stream> {
 public:
  virtual ~Stream() = default;

  void start(std::function<void(topology::Message)> on_message, std::function<void()> on_end);
  void send(const topology::Message& message);
  /// After this no operation starts, and no completion has an effect.
  void abandon();
  /// The tag for an operation that `next` is to follow.
  void* then(Pump::Completion next);

 protected:
  using Envelope = wire::Envelope;

 private:
  virtual void cancel() = 0;
  virtual void read(Envelope& envelope, void* tag) = 0;
  virtual void write(const Envelope& envelope, void* tag) = 0;

  void read_next();
  void write_next();

  Envelope incoming_;
  std::deque<Envelope> outbox_;
  bool writable_ = false;
  bool abandoned_ = false;
  std::function<void(topology::Message)> on_message_;
  std::function<void()> on_end_;
};

}  // namespace picket::control
