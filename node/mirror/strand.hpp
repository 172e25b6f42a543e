#pragma once

#include "common/io/loop.hpp"
#include "node/engine/fiber.hpp"

/// Keeps another server in step with the change feed. See docs/internals/feed.md. The loop's
/// thread.
namespace picket::node::mirror {

/// Runs one task that is written as if it blocked, while the loop goes on. Destruction unwinds it.
class Strand {
 public:
  /// The task starts from the loop.
  Strand(io::Loop& loop, std::function<void()> task) : loop_(loop), fiber_(std::move(task)) {
    wake();
  }

  /// Ends a wait() soon.
  void wake() {
    if (!is_over_ && !std::exchange(is_woken_, true)) timer_.after(0s, [this] { resume(); });
  }
  /// For the task: returns after a wake(), or after a tenth of a second.
  void wait() {
    if (!is_woken_) timer_.after(100ms, [this] { resume(); });
    fiber_.suspend();
  }
  void sleep(Duration span) {
    for (const Instant end = loop_.now() + span; loop_.now() < end;) wait();
  }

  [[nodiscard]] io::Loop& loop() const { return loop_; }

 private:
  void resume() {
    is_woken_ = false;
    fiber_.run();
    is_over_ = !fiber_.is_suspended();
    if (is_over_) timer_.cancel();
  }

  io::Loop& loop_;
  bool is_woken_ = false;
  bool is_over_ = false;
  io::Timer timer_{loop_};
  Fiber fiber_;
};

}  // namespace picket::node::mirror
