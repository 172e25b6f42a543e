#pragma once

#include <atomic>
#include <cstdint>

#include <boost/intrusive/list.hpp>

namespace picket::runtime {

class Poller;

/// Owns a descriptor, and hears from a Poller when it changes. It hears of each change once, so one
/// that stops before the kernel says "would block" must revisit(). Its Poller's thread.
class Watcher : public boost::intrusive::list_base_hook<
                    boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
 public:
  struct News {
    bool input = false;
    bool room = false;
    /// The peer sends no more, or the connection has failed.
    bool end = false;
  };

  Watcher(const Watcher&) = delete;

 protected:
  /// `descriptor` does not block, or is -1.
  Watcher(Poller& poller, int descriptor) : poller_(&poller), descriptor_(descriptor) {}
  ~Watcher() { reset(); }

  /// It may destroy this watcher, or any other.
  virtual void on_news(News news) = 0;

  /// Starts to listen, if it does not yet. What holds already counts as news.
  void watch(bool for_room);
  /// Has on_news() called in the next round, even without any.
  void revisit();
  /// Closes the descriptor, and owns `next` instead.
  void reset(int next = -1);
  [[nodiscard]] int release();
  /// Stops listening. From now on it is for the thread of `poller`.
  void move_to(Poller& poller);
  [[nodiscard]] int file() const { return descriptor_; }

 private:
  friend class Poller;

  Poller* poller_;
  int descriptor_;
  uint32_t events_ = 0;
  bool is_watched_ = false;
};

/// One thread's epoll, edge-triggered. Each round serves a watcher once, so a busy one delays the
/// others by no more than one visit.
class Poller {
 public:
  Poller();
  Poller(const Poller&) = delete;
  ~Poller();

  /// Gathers news, first waiting for some if `may_sleep`, and passes it on until `stop` is true.
  /// What is left then comes first in the next round.
  void run_round(bool may_sleep, const std::atomic<bool>& stop);

 private:
  friend class Watcher;
  using Queue = boost::intrusive::list<Watcher, boost::intrusive::constant_time_size<false>>;

  const int epoll_;
  Queue due_;
};

}  // namespace picket::runtime
