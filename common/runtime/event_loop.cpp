#include "common/runtime/event_loop.hpp"

#include <list>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>

#include "common/runtime/clock.hpp"
#include "common/runtime/dialer.hpp"
#include "common/runtime/worker.hpp"

namespace picket::runtime {

namespace asio = boost::asio;

namespace {

void await_signals(asio::signal_set& signals, std::function<void(int)> handler) {
  signals.async_wait([&signals, handler = std::move(handler)](auto error, int signal) {
    if (error) return;
    await_signals(signals, handler);
    handler(signal);
  });
}

/// Shared with the waits under way.
struct Alarm : std::enable_shared_from_this<Alarm> {
  explicit Alarm(asio::io_context& context) : timer(context) {}

  void start(Duration delay, bool repeat, std::function<void()> callback) {
    pending = true;
    timer.expires_after(delay);
    timer.async_wait([self = shared_from_this(), mine = ++generation, delay, repeat,
                      callback = std::move(callback)](auto) {
      // Asio cannot cancel a wait that has already expired, so the generation decides.
      if (self->generation != mine) return;
      self->pending = false;
      if (repeat) self->start(delay, true, callback);
      callback();
    });
  }

  asio::steady_timer timer;
  uint64_t generation = 0;
  bool pending = false;
};

class AsioTimer final : public io::Timer::Driver {
 public:
  explicit AsioTimer(asio::io_context& context) : alarm_(std::make_shared<Alarm>(context)) {}
  ~AsioTimer() override { cancel(); }

  void start(Duration delay, bool repeat, std::function<void()> callback) override {
    alarm_->start(delay, repeat, std::move(callback));
  }
  void cancel() override {
    ++alarm_->generation;
    alarm_->pending = false;
    alarm_->timer.cancel();
  }
  [[nodiscard]] bool pending() const override { return alarm_->pending; }

 private:
  std::shared_ptr<Alarm> alarm_;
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
  asio::io_context context;
  asio::executor_work_guard<asio::io_context::executor_type> keep_running{context.get_executor()};
  std::list<asio::signal_set> signal_sets;
};

EventLoop::EventLoop() : state_(std::make_unique<State>()) {}
EventLoop::~EventLoop() = default;

void EventLoop::run() {
  INVARIANT(!state_->context.get_executor().running_in_this_thread());
  state_->context.run();
  state_->context.restart();
}

void EventLoop::stop() { state_->context.stop(); }
void EventLoop::post(std::function<void()> task) { asio::post(state_->context, std::move(task)); }
asio::io_context& EventLoop::context() { return state_->context; }

void EventLoop::on_signals(std::initializer_list<int> signals, std::function<void(int)> handler) {
  asio::signal_set& set = state_->signal_sets.emplace_back(state_->context);
  for (const int signal : signals) set.add(signal);
  await_signals(set, std::move(handler));
}

Instant EventLoop::now() const { return runtime::now(); }
Duration EventLoop::unix_time() const { return runtime::unix_time(); }

void EventLoop::post_while(std::weak_ptr<const void> wanted, std::function<void()> task) {
  asio::post(state_->context, [wanted = std::move(wanted), task = std::move(task)] {
    if (!wanted.expired()) task();
  });
}

std::unique_ptr<io::Timer::Driver> EventLoop::make_timer() {
  return std::make_unique<AsioTimer>(state_->context);
}

std::unique_ptr<io::Dialer::Driver> EventLoop::make_dialer() {
  return std::make_unique<TcpDialer>(*this);
}

std::unique_ptr<io::Worker> EventLoop::make_worker(const std::string& name,
                                                   io::Worker::Priority priority) {
  return std::make_unique<Worker>(name, priority);
}

}  // namespace picket::runtime
