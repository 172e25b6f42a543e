#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>

#include "common/base/address.hpp"
#include "common/base/random.hpp"
#include "common/base/time.hpp"

namespace picket::sim {

using Task = std::function<void()>;

/// A simulated process, with a clock of its own.
struct Process {
  uint16_t port = 0;
  bool up = false;
  /// Whether its machine runs, and so refuses connections while the process does not.
  bool powered = true;
  uint64_t life = 0;  ///< Raised when it dies, which voids all that was scheduled for it.
  double clock_rate = 1;
  bool paused = false;
  std::deque<Task> missed;  ///< What came due during the pause.

  [[nodiscard]] Address address() const { return {"sim", port}; }
  void die();
};

/// Time, chance and the network. A run depends on nothing but the seed.
class World {
 public:
  explicit World(uint64_t seed) : random(seed) {}

  [[nodiscard]] Duration elapsed() const { return elapsed_; }
  [[nodiscard]] Instant clock_of(const Process& process) const;
  /// How long it takes the process's clock to reach `time`.
  [[nodiscard]] Duration time_until(Instant time, const Process& process) const;
  void run_for(Duration span);

  void after(Duration delay, Task task);
  /// Runs `task` in the present life of `process`, once that is not paused.
  void after(Duration delay, Process& process, Task task);
  void pause(Process& process, Duration span);

  /// Sends a control message, which may be lost, repeated or overtaken.
  void send(const Process& from, Process& to, Task on_arrival);
  /// Sends over a connection: it arrives once no cut is in the way, unless `to` dies first.
  void deliver(const Process& from, Process& to, const Task& on_arrival);
  [[nodiscard]] Duration latency(const Process& from, const Process& to);
  [[nodiscard]] bool is_cut(const Process& from, const Process& to) const;
  /// Each affects one direction.
  void cut(const Process& from, const Process& to, Duration span);
  void slow_down(const Process& from, const Process& to, Duration span);
  void heal();

  bool chance(double probability) { return random.fraction() < probability; }
  /// As likely to be near `low` as near `high`, in orders of magnitude.
  Duration between(Duration low, Duration high);

  Random random;
  double loss = 0;

 private:
  using Route = std::pair<uint16_t, uint16_t>;

  struct Event {
    Process* process = nullptr;  ///< In which it runs, if any.
    uint64_t life = 0;
    Task task;
  };

  void schedule(Duration delay, Event event);

  Duration elapsed_{};
  std::multimap<Duration, Event> agenda_;
  std::map<Route, Duration> cut_until_;
  std::map<Route, Duration> slow_until_;
};

}  // namespace picket::sim
