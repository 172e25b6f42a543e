#pragma once

#include <deque>
#include <functional>
#include <map>
#include <vector>

#include "common/base/address.hpp"
#include "common/base/function_ref.hpp"
#include "common/base/random.hpp"
#include "common/base/time.hpp"

namespace picket::sim {

using Task = std::function<void()>;

/// A simulated process, alone on its machine, with a clock and a hash seed of its own.
struct Process {
  uint16_t port = 0;
  bool up = false;
  /// Whether its machine runs, and so refuses connections while the process does not.
  bool powered = true;
  uint64_t life = 0;  ///< Raised when it dies, which voids all that was scheduled for it.
  double clock_rate = 1;
  Duration clock_skew{};  ///< How far its wall clock is ahead.
  uint64_t hash_seed = 0;
  std::string zone;
  bool paused = false;
  std::deque<Task> missed;  ///< What came due during the pause.

  [[nodiscard]] Address address() const { return {"sim", port}; }
  /// Its code may run on until the present event ends, but nothing that it does has an effect.
  void die();
};

/// Time, chance, and the ways between machines. A run depends on nothing but the seed.
class World {
 public:
  /// The wall clock of every machine when the run begins.
  static constexpr Duration kFirstUnixTime = 1'800'000'000s;

  explicit World(uint64_t seed) : random(seed) {}

  [[nodiscard]] Duration elapsed() const { return elapsed_; }
  [[nodiscard]] Instant clock_of(const Process& process) const;
  /// How long it takes the process's clock to reach `time`.
  [[nodiscard]] Duration time_until(Instant time, const Process& process) const;
  void run_for(Duration span);
  /// Lets time pass inside an event. Whatever comes due meanwhile runs late.
  void spend(Duration span) { elapsed_ += span; }

  void after(Duration delay, Task task);
  /// Runs `task` in the present life of `process`, once that is not paused.
  void after(Duration delay, Process& process, Task task);
  /// Runs `code` now, with the process-wide state of `process`. Nothing else may touch its tables.
  void inside(const Process& process, FunctionRef<void()> code);
  void pause(Process& process, Duration span);

  /// Sends a control message, which may be lost, repeated or overtaken.
  void send(const Process& from, Process& to, Task on_arrival);
  [[nodiscard]] Duration latency(const Process& from, const Process& to);
  [[nodiscard]] bool is_cut(const Process& from, const Process& to) const;
  /// Each affects one direction.
  void cut(const Process& from, const Process& to, Duration span);
  void slow_down(const Process& from, const Process& to, Duration span);
  void heal();

  bool chance(double probability) { return random.fraction() < probability; }
  /// As likely to be near `low` as near `high`, in orders of magnitude.
  Duration between(Duration low, Duration high);
  template <class Range>
  auto& pick(Range& range) {
    return range[random.below(std::size(range))];
  }

  /// Notes a broken promise, unless one is noted already.
  void report(std::string_view problem);
  /// Empty while every promise holds.
  [[nodiscard]] const std::string& violation() const { return violation_; }

  /// Until its end, prints what the processes log, with the simulated time and their ports.
  void show_log();
  ~World();

  Random random;
  double loss = 0;

 private:
  using Route = std::pair<uint16_t, uint16_t>;

  struct Event {
    Process* process = nullptr;  ///< In which it runs, if any.
    uint64_t life = 0;
    Task task;
  };
  struct Appointment {
    Duration time;
    uint32_t serial;
    uint32_t event;  ///< Its index in `events_`.

    auto operator<=>(const Appointment&) const = default;
  };

  void schedule(Duration delay, Event event);

  Duration elapsed_{};
  std::vector<Appointment> agenda_;  ///< A heap.
  std::vector<Event> events_;
  std::vector<uint32_t> free_events_;
  uint32_t last_serial_ = 0;
  const Process* running_ = nullptr;
  std::map<Route, Duration> cut_until_;
  std::map<Route, Duration> slow_until_;
  std::string violation_;
};

}  // namespace picket::sim
