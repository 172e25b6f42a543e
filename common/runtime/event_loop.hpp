#pragma once

#include <functional>
#include <initializer_list>
#include <memory>

#include "common/base/time.hpp"

namespace boost::asio {
class io_context;
}

namespace picket::runtime {

/// One thread's Asio loop. Everything made on a loop is used on that thread only and destroyed
/// before the loop; post() and stop() are the only calls for other threads.
class EventLoop {
 public:
  EventLoop();
  ~EventLoop();

  /// Runs handlers until stop().
  void run();
  void stop();
  /// Runs the handlers that are ready, without waiting. May be called from inside a handler.
  void poll();
  /// Runs `task` on the loop, after the handlers that are already ready.
  void post(std::function<void()> task);
  void on_signals(std::initializer_list<int> signals, std::function<void(int)> handler);

  boost::asio::io_context& context();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Calls back later, unless it is started anew, cancelled or destroyed first.
class Timer {
 public:
  explicit Timer(EventLoop& loop);
  Timer(const Timer&) = delete;
  ~Timer();

  void after(Duration delay, std::function<void()> callback);
  void every(Duration period, std::function<void()> callback);
  void cancel();
  [[nodiscard]] bool pending() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace picket::runtime
