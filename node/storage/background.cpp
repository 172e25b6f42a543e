#include "node/storage/background.hpp"

namespace picket::node {

void Background::run(std::function<void()> job, std::function<void()> done) {
  worker_->submit([job = std::move(job), report = tasks_.prepare(std::move(done))] {
    job();
    report();
  });
}

}  // namespace picket::node
