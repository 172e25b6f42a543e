#include "common/runtime/event_loop.hpp"

#include <list>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>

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

}  // namespace

struct EventLoop::State {
  // No hint that there is one thread: with it, poll() inside a handler miscounts what that handler
  // has posted, and the context stops for lack of work.
  asio::io_context context;
  asio::executor_work_guard<asio::io_context::executor_type> keep_running{context.get_executor()};
  std::list<asio::signal_set> signal_sets;
};

EventLoop::EventLoop() : state_(std::make_unique<State>()) {}
EventLoop::~EventLoop() = default;

void EventLoop::run() {
  state_->context.run();
  state_->context.restart();
}

void EventLoop::stop() { state_->context.stop(); }
void EventLoop::poll() { state_->context.poll(); }
void EventLoop::post(std::function<void()> task) { asio::post(state_->context, std::move(task)); }
asio::io_context& EventLoop::context() { return state_->context; }

void EventLoop::on_signals(std::initializer_list<int> signals, std::function<void(int)> handler) {
  asio::signal_set& set = state_->signal_sets.emplace_back(state_->context);
  for (const int signal : signals) set.add(signal);
  await_signals(set, std::move(handler));
}

struct Timer::State : std::enable_shared_from_this<State> {
  explicit State(asio::io_context& context) : timer(context) {}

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

Timer::Timer(EventLoop& loop) : state_(std::make_shared<State>(loop.context())) {}
Timer::~Timer() { cancel(); }

void Timer::after(Duration delay, std::function<void()> callback) {
  state_->start(delay, false, std::move(callback));
}

void Timer::every(Duration period, std::function<void()> callback) {
  state_->start(period, true, std::move(callback));
}

void Timer::cancel() {
  ++state_->generation;
  state_->pending = false;
  state_->timer.cancel();
}

bool Timer::pending() const { return state_->pending; }

}  // namespace picket::runtime
