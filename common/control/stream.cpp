#include "common/control/stream.hpp"

#include <mutex>

#include <absl/synchronization/mutex.h>
#include <grpc/support/log.h>

#include "common/base/log.hpp"
#include "common/control/codec.hpp"

namespace picket::control {

void start_grpc() {
  static std::once_flag once;
  std::call_once(once, [] {
    gpr_set_log_function([](gpr_log_func_args* line) { log::debug("gRPC: {}", line->message); });
    // Debian builds Abseil with a debugging aid that searches a graph at every nested lock.
    absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
    grpc_init();
  });
}

void Stream::start(std::function<void(topology::Message)> on_message,
                   std::function<void()> on_end) {
  on_message_ = std::move(on_message);
  on_end_ = std::move(on_end);
  writable_ = true;
  read_next();
  write_next();
}

void Stream::send(const topology::Message& message) {
  if (outbox_.size() == kMaxQueuedMessages) return cancel();
  encode(message, outbox_.emplace_back());
  write_next();
}

void Stream::abandon() {
  abandoned_ = true;
  cancel();
}

void* Stream::then(Pump::Completion next) {
  return Pump::tag([self = shared_from_this(), next = std::move(next)](bool ok) {
    if (!self->abandoned_) next(ok);
  });
}

void Stream::read_next() {
  read(incoming_, then([this](bool ok) {
         if (!ok) return on_end_();
         auto message = decode(incoming_);
         read_next();
         if (message) return on_message_(message.take());
         log::warning("Ignoring a control message: {}", message.message());
       }));
}

void Stream::write_next() {
  if (!writable_ || outbox_.empty()) return;
  writable_ = false;
  write(outbox_.front(), then([this](bool ok) {
          outbox_.pop_front();
          writable_ = ok;
          write_next();
        }));
}

}  // namespace picket::control
