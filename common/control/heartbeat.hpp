#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/base/result.hpp"
#include "common/control/client.hpp"

namespace picket::control {

/// Answers the sentinels' heartbeats on a thread of its own, so that a slow command is no failure.
/// Made, used and destroyed on the loop that it reports on. Sentinels take its destruction for the
/// death of the process.
class HeartbeatService {
 public:
  struct Options {
    std::vector<std::string> bind;  ///< As for runtime::Listener.
    uint16_t port = 0;              ///< The RESP port; it listens on control_port() of it.
    SharedSecret secret;
    bool protected_mode = true;
  };
  /// Called on the loop: once by open(), then ten times a second. The service fills in `stalled`,
  /// and `cluster_id` if that is empty.
  using Sample = std::function<topology::Report()>;

  /// `client` must outlive the service, which hands its topology to a sentinel that is recovering.
  static Result<std::unique_ptr<HeartbeatService>> open(runtime::EventLoop& loop,
                                                        const Client& client,
                                                        const Options& options, Sample sample);
  ~HeartbeatService();

  /// Samples now, after a change that should not wait, such as the end of loading.
  void refresh();

  /// Whether most sentinels have found this process at its announced address since it started.
  [[nodiscard]] bool was_reached() const;

 private:
  struct State;
  explicit HeartbeatService(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace picket::control
