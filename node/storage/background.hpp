#pragma once

#include <functional>
#include <memory>
#include <string>

#include "common/io/loop.hpp"

namespace picket::node {

/// A worker for the disk that reports back to a loop. Used on that loop only. No
/// callback is made after abandon() or destruction.
class Background {
 public:
  Background(io::Loop& loop, const std::string& name,
             io::Worker::Priority priority = io::Worker::Priority::Normal)
      : tasks_(loop), worker_(loop.make_worker(name, priority)) {}

  void run(std::function<void()> job) { worker_->submit(std::move(job)); }
  /// Calls `done` on the loop after `job`.
  void run(std::function<void()> job, std::function<void()> done);
  /// Runs `task` on the loop, after the handlers that are ready.
  void defer(std::function<void()> task) { tasks_.post(std::move(task)); }
  /// Blocks until every job is done. Their callbacks still come through the loop.
  void wait() { worker_->drain(); }
  void wait_until(FunctionRef<bool()> done) { worker_->wait_until(done); }
  /// Drops the callbacks and tasks that are under way. The jobs still run.
  void abandon() { tasks_.abandon(); }

 private:
  io::Tasks tasks_;
  std::unique_ptr<io::Worker> worker_;
};

}  // namespace picket::node
