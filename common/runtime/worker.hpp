#pragma once

#include <functional>
#include <memory>
#include <string>

namespace picket::runtime {

/// A thread that does slow jobs in order, beside an event loop. Whoever submits bounds the queue.
/// Destruction waits for every job.
class Worker {
 public:
  /// `name`, at most 15 bytes, shows in top and in debuggers.
  explicit Worker(const std::string& name);
  ~Worker();

  void submit(std::function<void()> job);
  /// Blocks until every job submitted so far is done.
  void drain();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace picket::runtime
