#include "common/io/loop.hpp"

namespace picket::io {

Timer::Timer(Loop& loop) : driver_(loop.make_timer()) {}

Dialer::Dialer(Loop& loop) : driver_(loop.make_dialer()) {}

std::function<void()> Tasks::prepare(std::function<void()> task) const {
  // Moved, so that whatever the task owns is destroyed on the loop.
  return [&loop = loop_, wanted = std::weak_ptr{wanted_}, task = std::move(task)]() mutable {
    loop.post_while(wanted, std::move(task));
  };
}

}  // namespace picket::io
