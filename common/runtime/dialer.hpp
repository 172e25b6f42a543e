#pragma once

#include <functional>
#include <memory>

#include "common/base/result.hpp"
#include "common/runtime/socket.hpp"

namespace picket::runtime {

/// Makes one connection at a time. The name is resolved anew for each, on a thread of its own, so
/// a slow look-up delays nothing else. Destruction or a new dial() abandons the attempt. If the
/// process dials with TLS (see tls/keys.hpp), the handshake is part of the attempt.
class Dialer {
 public:
  explicit Dialer(EventLoop& loop) : loop_(loop), timeout_(loop) {}
  ~Dialer() { cancel(); }

  void dial(const Address& address, Duration timeout, std::function<void(Result<Socket>)> done);
  void cancel();
  [[nodiscard]] bool pending() const { return attempt_ != nullptr; }

 private:
  struct Attempt;
  void finish(Result<Socket> outcome);

  EventLoop& loop_;
  Timer timeout_;
  std::shared_ptr<Attempt> attempt_;
  std::function<void(Result<Socket>)> done_;
};

}  // namespace picket::runtime
