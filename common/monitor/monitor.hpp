#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "common/base/result.hpp"
#include "common/monitor/metrics.hpp"
#include "common/runtime/event_loop.hpp"

namespace picket {
struct Settings;
}

namespace picket::monitor {

/// A role's HTTP port: /healthz, /readyz, /metrics and the role's own documents. It answers on a
/// thread of its own, so that neither loading nor a slow command silences it. Made, used and
/// destroyed on the thread of the loop that it reports on, while that loop exists.
class Monitor {
 public:
  struct Document {
    std::string_view type;
    std::function<std::string()> write;
  };
  /// Every function is called on the role's loop.
  struct Subject {
    /// Ten times a second. An Error says why the process is not ready.
    std::function<Status()> readiness;
    std::function<void(Metrics&)> measure;
    std::map<std::string, Document> documents;  ///< By path.
  };

  explicit Monitor(runtime::EventLoop& loop);
  ~Monitor();

  /// Opens the port, if `settings` give this process one. It is alive but not ready until watch().
  /// `settings` is the loop's live copy, and must outlive this.
  Status listen(const Settings& settings);
  void watch(Subject subject);

 private:
  class State;
  runtime::EventLoop& loop_;
  std::unique_ptr<State> state_;
};

}  // namespace picket::monitor
