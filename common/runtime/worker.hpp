#pragma once

#include <functional>
#include <memory>
#include <string>

#include "common/io/loop.hpp"

namespace picket::runtime {

/// A worker with a thread of its own.
class Worker final : public io::Worker {
 public:
  explicit Worker(const std::string& name, Priority priority = Priority::Normal);
  ~Worker() override;

  void submit(std::function<void()> job) override;
  void drain() override;
  void wait_until(FunctionRef<bool()> done) override;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace picket::runtime
