#include "common/io/socket.hpp"

namespace picket::io {

Socket::~Socket() {
  if (!driver_) return;
  driver_->handler = nullptr;
  driver_->shut();
}

void Socket::start(Handler& handler) {
  driver_->handler = &handler;
  resume_reading();
}

void Socket::resume_reading() {
  driver_->paused = false;
  driver_->read();
}

void Socket::flush_to(uint64_t position) {
  if (position <= driver_->flushed) return;
  driver_->flushed = position;
  if (!driver_->writing) driver_->write();
}

}  // namespace picket::io
