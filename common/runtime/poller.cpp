#include "common/runtime/poller.hpp"

#include <array>
#include <cerrno>
#include <system_error>
#include <utility>

#include <sys/epoll.h>
#include <unistd.h>

#include "common/base/check.hpp"

namespace picket::runtime {

void Watcher::watch(bool for_room) {
  if (std::exchange(is_watched_, true)) return;
  epoll_event wanted{EPOLLET | EPOLLIN | EPOLLRDHUP | (for_room ? EPOLLOUT : 0U), {.ptr = this}};
  INVARIANT(epoll_ctl(poller_->epoll_, EPOLL_CTL_ADD, descriptor_, &wanted) == 0);
}

void Watcher::revisit() {
  if (!is_linked()) poller_->due_.push_back(*this);
}

void Watcher::reset(int next) {
  if (descriptor_ >= 0) close(release());
  descriptor_ = next;
}

int Watcher::release() {
  move_to(*poller_);
  return std::exchange(descriptor_, -1);
}

void Watcher::move_to(Poller& poller) {
  // Closing would not do, since a child that is being started may hold a copy of the descriptor.
  if (std::exchange(is_watched_, false))
    epoll_ctl(poller_->epoll_, EPOLL_CTL_DEL, descriptor_, nullptr);
  unlink();
  events_ = 0;
  poller_ = &poller;
}

Poller::Poller() : epoll_(epoll_create1(EPOLL_CLOEXEC)) {
  if (epoll_ < 0) throw std::system_error{errno, std::generic_category(), "epoll"};
}

Poller::~Poller() { close(epoll_); }

void Poller::run_round(bool may_sleep, const std::atomic<bool>& stop) {
  std::array<epoll_event, 128> events;
  const int count =
      epoll_wait(epoll_, events.data(), events.size(), may_sleep && due_.empty() ? -1 : 0);
  for (int i = 0; i < count; ++i) {
    Watcher& watcher = *static_cast<Watcher*>(events[i].data.ptr);
    watcher.events_ |= events[i].events;
    watcher.revisit();
  }

  Queue round;
  round.swap(due_);
  while (!round.empty() && !stop.load(std::memory_order_relaxed)) {
    Watcher& watcher = round.front();
    round.pop_front();
    const uint32_t happened = std::exchange(watcher.events_, 0);
    const auto any = [happened](uint32_t bits) {
      return (happened & (bits | EPOLLERR | EPOLLHUP)) != 0;
    };
    watcher.on_news({any(EPOLLIN | EPOLLRDHUP), any(EPOLLOUT), any(EPOLLRDHUP)});
  }
  due_.splice(due_.begin(), round);
}

}  // namespace picket::runtime
