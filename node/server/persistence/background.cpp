#include "node/server/persistence/background.hpp"

namespace picket::node {

void Background::run(std::function<void()> job, std::function<void()> done) {
  worker_.submit([&loop = loop_, wanted = std::weak_ptr{wanted_}, job = std::move(job),
                  done = std::move(done)]() mutable {
    job();
    loop.post([wanted, done = std::move(done)] {
      if (!wanted.expired()) done();
    });
  });
}

void Background::defer(std::function<void()> task) {
  loop_.post([wanted = std::weak_ptr{wanted_}, task = std::move(task)] {
    if (!wanted.expired()) task();
  });
}

}  // namespace picket::node
