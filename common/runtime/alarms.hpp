#pragma once

#include <chrono>
#include <map>
#include <memory>

#include "common/io/loop.hpp"
#include "common/runtime/poller.hpp"

namespace picket::runtime {

/// A loop's timers, behind one timer of the kernel. Starting or cancelling one costs no system
/// call, unless it is the first to be due. The loop's thread.
class Alarms final : private Watcher {
 public:
  explicit Alarms(Poller& poller);

  [[nodiscard]] std::unique_ptr<io::Timer::Driver> make_timer();
  /// Call before each round of the poller.
  void wind();
  /// Calls back the timers that the last round found due, until `stop` is true.
  void ring(const std::atomic<bool>& stop);

 private:
  class Alarm;
  using Time = std::chrono::steady_clock::time_point;
  using Schedule = std::multimap<Time, Alarm*>;

  void on_news(News) override { has_gone_off_ = true; }

  Schedule schedule_;
  Time wound_for_ = Time::max();
  bool has_gone_off_ = false;
};

}  // namespace picket::runtime
