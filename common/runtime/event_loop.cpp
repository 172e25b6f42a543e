#include "common/runtime/event_loop.hpp"

#include <deque>
#include <list>
#include <mutex>
#include <system_error>

#include <sys/eventfd.h>

#include "common/runtime/alarms.hpp"
#include "common/runtime/clock.hpp"
#include "common/runtime/dialer.hpp"
#include "common/runtime/signals.hpp"
#include "common/runtime/worker.hpp"

namespace picket::runtime {
namespace {

/// The loop that this thread is running.
thread_local const EventLoop* running_loop = nullptr;

struct Task {
  std::function<void()> run;
  /// If it has a value, the task is dropped once that has expired.
  std::optional<std::weak_ptr<const void>> wanted;
};

/// The tasks of a loop, in the order that it learns of them.
class TaskQueue final : private Watcher {
 public:
  explicit TaskQueue(Poller& poller) : Watcher(poller, eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) {
    if (file() < 0) throw std::system_error{errno, std::generic_category(), "eventfd"};
    watch(false);
  }

  void add(Task task) { ready_.push_back(std::move(task)); }
  /// Any thread.
  void send(Task task) {
    const std::scoped_lock lock{mutex_};
    if (sent_.empty()) wake();
    sent_.push_back(std::move(task));
  }
  /// Any thread. Each write is news, so the count is never read.
  void wake() { eventfd_write(file(), 1); }
  void collect() {
    const std::scoped_lock lock{mutex_};
    std::ranges::move(sent_, std::back_inserter(ready_));
    sent_.clear();
  }

  [[nodiscard]] bool empty() const { return ready_.empty(); }
  /// What these tasks add waits for the next round, so that it cannot starve the sockets.
  void run(const std::atomic<bool>& stop) {
    for (size_t left = ready_.size(); left > 0 && !stop; --left) {
      const Task task = std::move(ready_.front());
      ready_.pop_front();
      if (!task.wanted || !task.wanted->expired()) task.run();
    }
  }

 private:
  void on_news(News) override { collect(); }

  std::deque<Task> ready_;
  std::mutex mutex_;
  std::vector<Task> sent_;
};

class TcpDialer final : public io::Dialer::Driver {
 public:
  explicit TcpDialer(EventLoop& loop) : dialer_(loop) {}

  void dial(const Address& address, Duration timeout, io::Dialer::Done done) override {
    dialer_.dial(address, timeout, [done = std::move(done)](Result<Socket> socket) {
      socket ? done(socket.take()) : done(socket.take_error());
    });
  }
  void cancel() override { dialer_.cancel(); }
  [[nodiscard]] bool pending() const override { return dialer_.pending(); }

 private:
  Dialer dialer_;
};

}  // namespace

struct EventLoop::State {
  Poller poller;
  Alarms alarms{poller};
  TaskQueue tasks{poller};
  std::atomic<bool> stopping = false;
  std::list<Signals> signals;
};

EventLoop::EventLoop() : state_(std::make_unique<State>()) {}
EventLoop::~EventLoop() = default;

void EventLoop::run() {
  INVARIANT(running_loop != this);
  struct Running {
    const EventLoop* outer;
    ~Running() { running_loop = outer; }
  } const running{std::exchange(running_loop, this)};

  auto& [poller, alarms, tasks, stopping, signals] = *state_;
  tasks.collect();
  while (!stopping) {
    alarms.wind();
    poller.run_round(tasks.empty(), stopping);
    // Timers come last, so that a process that was held up hears from others before it gives up.
    tasks.run(stopping);
    alarms.ring(stopping);
  }
  stopping = false;
}

void EventLoop::stop() {
  state_->stopping = true;
  state_->tasks.wake();
}

Poller& EventLoop::poller() { return state_->poller; }

void EventLoop::on_signals(std::initializer_list<int> signals, std::function<void(int)> handler) {
  state_->signals.emplace_back(signals, [this, handler = std::move(handler)](int signal) {
    post([handler, signal] { handler(signal); });
  });
}

Instant EventLoop::now() const { return runtime::now(); }
Duration EventLoop::unix_time() const { return runtime::unix_time(); }

void EventLoop::post(std::function<void()> task) {
  TaskQueue& tasks = state_->tasks;
  running_loop == this ? tasks.add({std::move(task)}) : tasks.send({std::move(task)});
}

void EventLoop::post_while(std::weak_ptr<const void> wanted, std::function<void()> task) {
  Task guarded{std::move(task), std::move(wanted)};
  TaskQueue& tasks = state_->tasks;
  running_loop == this ? tasks.add(std::move(guarded)) : tasks.send(std::move(guarded));
}

std::unique_ptr<io::Timer::Driver> EventLoop::make_timer() { return state_->alarms.make_timer(); }

std::unique_ptr<io::Dialer::Driver> EventLoop::make_dialer() {
  return std::make_unique<TcpDialer>(*this);
}

std::unique_ptr<io::Worker> EventLoop::make_worker(const std::string& name,
                                                   io::Worker::Priority priority) {
  return std::make_unique<Worker>(name, priority);
}

}  // namespace picket::runtime
