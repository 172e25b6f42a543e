#pragma once

#include <functional>
#include <memory>
#include <string>

#include "common/base/address.hpp"
#include "common/base/function_ref.hpp"
#include "common/base/result.hpp"
#include "common/io/clock.hpp"

namespace picket::io {

class Loop;
class Socket;

/// Calls back later, unless it is started anew, cancelled or destroyed first. The callback may do
/// any of the three.
class Timer {
 public:
  class Driver {
   public:
    /// Cancels.
    virtual ~Driver() = default;
    virtual void start(Duration delay, bool repeat, std::function<void()> callback) = 0;
    virtual void cancel() = 0;
    /// False inside the callback, unless it repeats.
    [[nodiscard]] virtual bool pending() const = 0;
  };

  explicit Timer(Loop& loop);
  Timer(const Timer&) = delete;

  void after(Duration delay, std::function<void()> callback) {
    driver_->start(delay, false, std::move(callback));
  }
  void every(Duration period, std::function<void()> callback) {
    driver_->start(period, true, std::move(callback));
  }
  void cancel() { driver_->cancel(); }
  [[nodiscard]] bool pending() const { return driver_->pending(); }

 private:
  std::unique_ptr<Driver> driver_;
};

/// Makes one connection at a time. Destruction or a new dial() abandons the attempt, and `done`
/// may do either. It is never called from inside dial().
class Dialer {
 public:
  using Done = std::function<void(Result<Socket>)>;

  class Driver {
   public:
    /// Cancels.
    virtual ~Driver() = default;
    virtual void dial(const Address& address, Duration timeout, Done done) = 0;
    virtual void cancel() = 0;
    [[nodiscard]] virtual bool pending() const = 0;
  };

  explicit Dialer(Loop& loop);

  void dial(const Address& address, Duration timeout, Done done) {
    driver_->dial(address, timeout, std::move(done));
  }
  void cancel() { driver_->cancel(); }
  [[nodiscard]] bool pending() const { return driver_->pending(); }

 private:
  std::unique_ptr<Driver> driver_;
};

/// Does slow jobs in order, beside a loop: on a thread of its own, or in a simulator at some later
/// time. So a job never waits for the loop. Whoever submits bounds the queue. Destruction waits for
/// every job.
class Worker {
 public:
  /// How it shares a core with the loop.
  enum class Priority : uint8_t {
    Normal,
    Low,
    Lowest,  ///< It also offers the core up after each job.
  };

  virtual ~Worker() = default;

  virtual void submit(std::function<void()> job) = 0;
  /// Blocks until every job submitted so far is done.
  virtual void drain() = 0;
  /// Blocks until `done` is true, which the jobs submitted so far must bring about.
  virtual void wait_until(FunctionRef<bool()> done) = 0;
};

/// One thread's events. Everything made on a loop is used on that thread only, and destroyed before
/// the loop. The time, post(), post_while() and make_worker() are for any thread.
class Loop : public Clock {
 public:
  /// Runs `task` on the loop, after the handlers that are already ready.
  virtual void post(std::function<void()> task) = 0;
  /// The same, unless `wanted` has expired by then.
  virtual void post_while(std::weak_ptr<const void> wanted, std::function<void()> task) = 0;

  virtual std::unique_ptr<Timer::Driver> make_timer() = 0;
  virtual std::unique_ptr<Dialer::Driver> make_dialer() = 0;
  /// `name`, at most 15 bytes, shows in top and in debuggers.
  virtual std::unique_ptr<Worker> make_worker(const std::string& name,
                                              Worker::Priority priority) = 0;

 protected:
  ~Loop() = default;
};

/// Posts tasks that die with it, so that they may refer to its owner. The loop's thread.
class Tasks {
 public:
  explicit Tasks(Loop& loop) : loop_(loop) {}
  Tasks(const Tasks&) = delete;

  void post(std::function<void()> task) { loop_.post_while(wanted_, std::move(task)); }
  /// A function that posts `task` from any thread, unless it has been abandoned meanwhile.
  [[nodiscard]] std::function<void()> prepare(std::function<void()> task) const;
  /// Drops the tasks that have not run yet.
  void abandon() { wanted_ = std::make_shared<bool>(); }

 private:
  Loop& loop_;
  std::shared_ptr<const void> wanted_ = std::make_shared<bool>();
};

}  // namespace picket::io
