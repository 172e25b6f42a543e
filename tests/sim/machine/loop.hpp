#pragma once

#include "common/io/loop.hpp"
#include "tests/sim/machine/network.hpp"

namespace picket::sim {

/// A simulated process's event loop and threads. It serves all lives of the process.
class Loop final : public io::Loop {
 public:
  struct Pace {
    /// How long a worker takes to get to its next job.
    std::function<Duration()> job_delay;
    /// Whether the process does something slow just now.
    std::function<bool()> is_labouring = [] { return false; };
  };

  Loop(World& world, Network& network, Process& process, Pace pace)
      : world_(world), network_(network), process_(process), pace_(std::move(pace)) {}

  /// Reading the clock takes time, and now and then a lot, so that work is cut into slices.
  [[nodiscard]] Instant now() const override;
  [[nodiscard]] Duration unix_time() const override {
    return World::kFirstUnixTime + world_.elapsed() + process_.clock_skew;
  }

  void post(std::function<void()> task) override;
  void post_while(std::weak_ptr<const void> wanted, std::function<void()> task) override;
  std::unique_ptr<io::Timer::Driver> make_timer() override;
  std::unique_ptr<io::Dialer::Driver> make_dialer() override;
  std::unique_ptr<io::Worker> make_worker(const std::string& name,
                                          io::Worker::Priority priority) override;

 private:
  class Timer;
  class Dialer;
  class Worker;

  World& world_;
  Network& network_;
  Process& process_;
  const Pace pace_;
  Duration last_post_due_{};
};

}  // namespace picket::sim
