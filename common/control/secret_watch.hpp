#pragma once

#include <functional>

#include "common/control/shared_secret.hpp"
#include "common/runtime/event_loop.hpp"
#include "common/settings/secrets.hpp"

namespace picket::control {

/// Reads a process's secret files twice a second, so that they rotate without a restart. The loop's
/// thread.
class SecretWatch {
 public:
  /// The role gets the new secrets for its RESP ports and its own logins.
  using OnChange = std::function<void(const settings::SecretFiles&)>;

  /// `settings` must outlive it. `secret` is kept equal to their control_secret().
  SecretWatch(runtime::EventLoop& loop, const Settings& settings, SharedSecret secret,
              OnChange on_change);

 private:
  void look();

  const Settings& settings_;
  settings::SecretFiles files_;
  SharedSecret secret_;
  OnChange on_change_;
  runtime::Timer timer_;
};

}  // namespace picket::control
