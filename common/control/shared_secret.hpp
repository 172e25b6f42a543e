#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "common/access/secret.hpp"

namespace picket::control {

/// The secret of a process's control connections. Its copies are handles to one value, so all of
/// them follow a rotation. Any thread.
class SharedSecret {
 public:
  SharedSecret(std::string secret = {}) { set({std::move(secret)}); }
  SharedSecret(const char* secret) : SharedSecret(std::string{secret}) {}

  [[nodiscard]] access::Secret get() const {
    const std::scoped_lock lock{state_->mutex};
    return state_->secret;
  }
  void set(access::Secret secret) {
    const std::scoped_lock lock{state_->mutex};
    state_->secret = std::move(secret);
  }

 private:
  struct State {
    std::mutex mutex;
    access::Secret secret;
  };
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace picket::control
