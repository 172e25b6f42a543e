#include "common/runtime/signals.hpp"

#include <boost/asio/signal_set.hpp>
#include <boost/asio/thread_pool.hpp>

namespace picket::runtime {

struct Signals::State {
  void await() {
    set.async_wait([this](boost::system::error_code error, int number) {
      if (error) return;
      handler(number);
      await();
    });
  }

  std::function<void(int)> handler;
  boost::asio::thread_pool thread{1};
  boost::asio::signal_set set{thread};
};

Signals::Signals(std::initializer_list<int> numbers, std::function<void(int)> handler)
    : state_(std::make_unique<State>()) {
  state_->handler = std::move(handler);
  for (const int number : numbers) state_->set.add(number);
  state_->await();
}

Signals::~Signals() {
  state_->thread.stop();
  state_->thread.join();
}

}  // namespace picket::runtime
