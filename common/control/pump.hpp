#pragma once

#include <functional>
#include <memory>
#include <thread>

#include "common/runtime/event_loop.hpp"

namespace grpc {
class CompletionQueue;
}

namespace picket::control {

/// A thread that carries the completions of a gRPC queue over to an event loop, on which this
/// object is used.
///
/// gRPC's callback API would need no such thread. But in gRPC 1.51 the threads behind that API
/// sleep for 100 ms after each idle second, which is longer than a failover may take.
class Pump {
 public:
  using Completion = std::function<void(bool ok)>;

  Pump(runtime::EventLoop& loop, grpc::CompletionQueue& queue);
  /// Shuts the queue down.
  ~Pump();

  /// Every tag in the queue must come from here.
  static void* tag(Completion completion) { return new Completion(std::move(completion)); }

  /// From now on completions are destroyed, not run, which releases the calls that they hold.
  void discard();

 private:
  struct Inbox;
  void run(runtime::EventLoop& loop);

  grpc::CompletionQueue& queue_;
  std::shared_ptr<Inbox> inbox_;
  std::thread thread_;
};

}  // namespace picket::control
