#pragma once

#include <functional>
#include <initializer_list>
#include <memory>

#include "common/io/loop.hpp"

namespace picket::runtime {

class Poller;

/// One thread's loop. A round serves the sockets that have news, then the tasks, then the timers,
/// and costs one system call of its own. Other threads may also call stop().
class EventLoop final : public io::Loop {
 public:
  EventLoop();
  ~EventLoop();

  /// Runs handlers until stop(); those still due then wait for the next run. No handler may call
  /// it.
  void run();
  void stop();
  void on_signals(std::initializer_list<int> signals, std::function<void(int)> handler);

  [[nodiscard]] Instant now() const override;
  [[nodiscard]] Duration unix_time() const override;
  void post(std::function<void()> task) override;
  void post_while(std::weak_ptr<const void> wanted, std::function<void()> task) override;
  std::unique_ptr<io::Timer::Driver> make_timer() override;
  std::unique_ptr<io::Dialer::Driver> make_dialer() override;
  std::unique_ptr<io::Worker> make_worker(const std::string& name,
                                          io::Worker::Priority priority) override;

  Poller& poller();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

using io::Timer;

}  // namespace picket::runtime
