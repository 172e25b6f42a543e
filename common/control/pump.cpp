#include "common/control/pump.hpp"

#include <deque>
#include <mutex>

#include <grpcpp/completion_queue.h>
#include <pthread.h>

namespace picket::control {

struct Pump::Inbox {
  struct Ready {
    std::unique_ptr<Completion> completion;
    bool ok = false;
  };

  void run_next() {
    std::unique_lock lock(mutex);
    if (ready.empty()) return;
    const Ready next = std::move(ready.front());
    ready.pop_front();
    lock.unlock();
    (*next.completion)(next.ok);
  }

  std::mutex mutex;
  std::deque<Ready> ready;
  bool open = true;
};

Pump::Pump(runtime::EventLoop& loop, grpc::CompletionQueue& queue)
    : queue_(queue), inbox_(std::make_shared<Inbox>()), thread_([this, &loop] { run(loop); }) {}

Pump::~Pump() {
  discard();
  queue_.Shutdown();
  thread_.join();
}

void Pump::discard() {
  std::deque<Inbox::Ready> dropped;
  const std::lock_guard lock(inbox_->mutex);
  inbox_->open = false;
  dropped.swap(inbox_->ready);
}

void Pump::run(runtime::EventLoop& loop) {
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

}  // namespace picket::control
