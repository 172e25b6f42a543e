#include "common/runtime/worker.hpp"

#include <future>

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <pthread.h>

namespace picket::runtime {

struct Worker::State {
  boost::asio::thread_pool thread{1};
};

Worker::Worker(const std::string& name) : state_(std::make_unique<State>()) {
  submit([name] { pthread_setname_np(pthread_self(), name.c_str()); });
}

Worker::~Worker() { state_->thread.join(); }

void Worker::submit(std::function<void()> job) {
  boost::asio::post(state_->thread, std::move(job));
}

void Worker::drain() {
  const auto reached = std::make_shared<std::promise<void>>();
  submit([reached] { reached->set_value(); });
  reached->get_future().wait();
}

}  // namespace picket::runtime
