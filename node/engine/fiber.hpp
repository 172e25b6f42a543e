#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace picket::node {

/// Runs a task, again and again, on a stack of its own, so that the task can stop half way and go
/// on later. It all happens on the calling thread. The stack is mapped on first use and then kept.
///
/// Invariant: a task that has started either returns or is unwound, so its destructors run.
class Fiber {
 public:
  /// As much as a thread has, with a guard page below. Only the pages that are used cost memory.
  /// Lua's deepest recursion takes about 2 MB.
  static constexpr size_t kStackBytes = 8 << 20;

  explicit Fiber(std::function<void()> task);
  ~Fiber();

  /// Starts the task, or goes on with it, until it returns or suspends itself.
  void run();
  /// Has a suspended task's suspend() throw, which the task must let pass.
  void unwind();
  /// For the task: returns to the caller of run().
  void suspend();

  [[nodiscard]] bool is_running() const { return state_ == State::Running; }
  [[nodiscard]] bool is_suspended() const { return state_ == State::Suspended; }

 private:
  enum class State : unsigned char { Idle, Running, Suspended, Unwinding, Ending };
  class Switch;

  void serve();

  std::function<void()> task_;
  std::unique_ptr<Switch> switch_;
  State state_ = State::Idle;
};

}  // namespace picket::node
