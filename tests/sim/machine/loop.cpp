#include "tests/sim/machine/loop.hpp"

namespace picket::sim {

class Loop::Timer final : public io::Timer::Driver {
 public:
  explicit Timer(Loop& loop) : loop_(loop) {}

  void start(Duration delay, bool repeat, std::function<void()> callback) override {
    alarm_ = std::make_shared<Alarm>(Alarm{delay, repeat, std::move(callback)});
    wind();
  }
  void cancel() override { alarm_.reset(); }
  [[nodiscard]] bool pending() const override { return alarm_ != nullptr; }

 private:
  struct Alarm {
    Duration delay;
    bool repeats;
    Task callback;
  };

  void wind() {
    World& world = loop_.world_;
    const Instant due = world.clock_of(loop_.process_) + std::min<Duration>(alarm_->delay, 1000h);
    const Duration delay = world.time_until(due, loop_.process_);
    world.after(delay, loop_.process_, [this, wanted = std::weak_ptr{alarm_}] {
      const std::shared_ptr<Alarm> alarm = wanted.lock();
      if (!alarm) return;
      alarm->repeats ? wind() : cancel();
      alarm->callback();
    });
  }

  Loop& loop_;
  std::shared_ptr<Alarm> alarm_;
};

class Loop::Dialer final : public io::Dialer::Driver {
 public:
  explicit Dialer(Loop& loop) : loop_(loop), timeout_(loop) {}

  void dial(const Address& address, Duration timeout, io::Dialer::Done done) override {
    done_ = std::make_shared<io::Dialer::Done>(std::move(done));
    timeout_.start(timeout, false, [this] { finish(fail("Connection timed out")); });
    loop_.network_.dial(loop_.process_, address.port, done_, [this](auto call) {
      call ? finish(std::move(call->socket)) : finish(fail("Connection refused"));
    });
  }
  void cancel() override {
    done_.reset();
    timeout_.cancel();
  }
  [[nodiscard]] bool pending() const override { return done_ != nullptr; }

 private:
  void finish(Result<io::Socket> outcome) {
    const io::Dialer::Done done = std::move(*done_);
    cancel();
    done(std::move(outcome));
  }

  Loop& loop_;
  Timer timeout_;
  std::shared_ptr<io::Dialer::Done> done_;
};

/// A job is one event. Only the disk's trap ends one halfway.
class Loop::Worker final : public io::Worker {
 public:
  explicit Worker(Loop& loop) : loop_(loop), timer_(loop) {}
  ~Worker() override { drain(); }

  void submit(std::function<void()> job) override {
    jobs_.push_back(std::move(job));
    if (!timer_.pending()) work_later();
  }
  void drain() override {
    while (!jobs_.empty()) do_job();
  }
  void wait_until(FunctionRef<bool()> done) override {
    while (!done()) do_job();
  }

 private:
  void work_later() {
    timer_.start(loop_.pace_.job_delay(), false, [this] {
      if (!jobs_.empty()) do_job();
      if (!jobs_.empty()) work_later();
    });
  }

  void do_job() {
    INVARIANT(!jobs_.empty());
    const Task job = std::move(jobs_.front());
    jobs_.pop_front();
    job();
  }

  Loop& loop_;
  Timer timer_;
  std::deque<Task> jobs_;
};

Instant Loop::now() const {
  world_.spend(world_.random.below(128) == 0 || pace_.is_labouring() ? 600us : 1us);
  return world_.clock_of(process_);
}

void Loop::post(std::function<void()> task) {
  // Other events may come in between, but no later post.
  last_post_due_ = std::max(last_post_due_ + 1ns, world_.elapsed() + world_.between(5us, 200us));
  world_.after(last_post_due_ - world_.elapsed(), process_, std::move(task));
}

void Loop::post_while(std::weak_ptr<const void> wanted, std::function<void()> task) {
  post([wanted = std::move(wanted), task = std::move(task)] {
    if (!wanted.expired()) task();
  });
}

std::unique_ptr<io::Timer::Driver> Loop::make_timer() { return std::make_unique<Timer>(*this); }
std::unique_ptr<io::Dialer::Driver> Loop::make_dialer() { return std::make_unique<Dialer>(*this); }

std::unique_ptr<io::Worker> Loop::make_worker(const std::string& /*name*/,
                                              io::Worker::Priority /*priority*/) {
  return std::make_unique<Worker>(*this);
}

}  // namespace picket::sim
