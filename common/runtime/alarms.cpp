#include "common/runtime/alarms.hpp"

#include <algorithm>
#include <cerrno>
#include <optional>
#include <system_error>

#include <sys/timerfd.h>

namespace picket::runtime {

class Alarms::Alarm final : public io::Timer::Driver {
 public:
  explicit Alarm(Schedule& schedule) : schedule_(schedule) {}
  ~Alarm() override { cancel(); }

  void start(Duration delay, bool repeat, std::function<void()> callback) override {
    constexpr Duration kForEver = std::chrono::years{100};
    cancel();
    delay_ = std::clamp(delay, Duration{}, kForEver);
    repeats_ = repeat;
    callback_ = std::move(callback);
    place_ = schedule_.emplace(Time::clock::now() + delay_, this);
  }
  void cancel() override {
    if (place_) schedule_.erase(*std::exchange(place_, std::nullopt));
    callback_ = nullptr;
  }
  [[nodiscard]] bool pending() const override { return place_.has_value(); }

  void ring() {
    // It may destroy this alarm.
    const std::function<void()> callback = std::move(callback_);
    repeats_ ? start(delay_, true, callback) : cancel();
    callback();
  }

 private:
  Schedule& schedule_;
  std::optional<Schedule::iterator> place_;
  std::function<void()> callback_;
  Duration delay_{};
  bool repeats_ = false;
};

Alarms::Alarms(Poller& poller)
    : Watcher(poller, timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC)) {
  if (file() < 0) throw std::system_error{errno, std::generic_category(), "timerfd"};
  watch(false);
}

std::unique_ptr<io::Timer::Driver> Alarms::make_timer() {
  return std::make_unique<Alarm>(schedule_);
}

void Alarms::wind() {
  // A timer that was put off makes it go off for nothing once, which costs less than winding it
  // each time.
  if (schedule_.empty() || schedule_.begin()->first >= wound_for_) return;
  wound_for_ = schedule_.begin()->first;
  const Duration due = wound_for_.time_since_epoch();
  const itimerspec setting{.it_value = {due / 1s, (due % 1s).count()}};
  INVARIANT(timerfd_settime(file(), TFD_TIMER_ABSTIME, &setting, nullptr) == 0);
}

void Alarms::ring(const std::atomic<bool>& stop) {
  if (!std::exchange(has_gone_off_, false)) return;
  wound_for_ = Time::max();
  const Time now = Time::clock::now();
  while (!schedule_.empty() && schedule_.begin()->first < now && !stop) {
    schedule_.begin()->second->ring();
  }
}

}  // namespace picket::runtime
