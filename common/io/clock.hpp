#pragma once

#include "common/base/time.hpp"

/// What logic needs of the world, as interfaces with no Asio, thread or system header behind them.
/// common/runtime and the servers implement them for a real machine, and the simulator for its own.
namespace picket::io {

/// Any thread.
class Clock {
 public:
  /// Never goes back.
  [[nodiscard]] virtual Instant now() const = 0;
  /// Wall-clock time since 1970, which may jump.
  [[nodiscard]] virtual Duration unix_time() const = 0;
  [[nodiscard]] UnixMillis unix_millis() const { return to_millis(unix_time()); }

 protected:
  ~Clock() = default;
};

}  // namespace picket::io
