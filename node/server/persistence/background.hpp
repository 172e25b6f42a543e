#pragma once

#include <functional>
#include <memory>
#include <string>

#include "common/runtime/event_loop.hpp"
#include "common/runtime/worker.hpp"

namespace picket::node {

/// A thread for disk work that reports back to an event loop. Used on that loop only. No
/// callback is made after abandon() or destruction.
class Background {
 public:
  Background(runtime::EventLoop& loop, const std::string& name) : loop_(loop), worker_(name) {}

  void run(std::function<void()> job) { worker_.submit(std::move(job)); }
  /// Calls `done` on the loop after `job`.
  void run(std::function<void()> job, std::function<void()> done);
  /// Runs `task` on the loop, after the handlers that are ready.
  void defer(std::function<void()> task);
  /// Blocks until every job is done. Their callbacks still come through the loop.
  void wait() { worker_.drain(); }
  /// Drops the callbacks and tasks that are under way. The jobs still run.
  void abandon() { wanted_ = std::make_shared<bool>(); }

 private:
  runtime::EventLoop& loop_;
  std::shared_ptr<bool> wanted_ = std::make_shared<bool>();
  runtime::Worker worker_;
};

}  // namespace picket::node
