#include "common/runtime/worker.hpp"

#include <atomic>
#include <future>
#include <thread>

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <pthread.h>

#include "common/runtime/scheduling.hpp"

namespace picket::runtime {

struct Worker::State {
  explicit State(Priority wanted) : priority(wanted) {}

  const Priority priority;
  std::atomic<uint32_t> jobs_done = 0;
  boost::asio::thread_pool thread{1};
};

Worker::Worker(const std::string& name, Priority priority)
    : state_(std::make_unique<State>(priority)) {
  submit([name] { pthread_setname_np(pthread_self(), name.c_str()); });
  if (priority != Priority::Normal) submit(give_way_to_loops);
}

Worker::~Worker() { state_->thread.join(); }

void Worker::submit(std::function<void()> job) {
  boost::asio::post(state_->thread, [&state = *state_, job = std::move(job)] {
    job();
    ++state.jobs_done;
    state.jobs_done.notify_one();
    // On a shared core, a run of jobs would hold clients up until the scheduler's next tick.
    if (state.priority == Priority::Lowest) std::this_thread::yield();
  });
}

void Worker::wait_until(FunctionRef<bool()> done) {
  for (uint32_t seen = state_->jobs_done; !done(); seen = state_->jobs_done) {
    state_->jobs_done.wait(seen);
  }
}

void Worker::drain() {
  const auto reached = std::make_shared<std::promise<void>>();
  submit([reached] { reached->set_value(); });
  reached->get_future().wait();
}

}  // namespace picket::runtime
