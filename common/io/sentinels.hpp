#pragma once

#include <functional>
#include <memory>
#include <string>

#include "common/base/result.hpp"
#include "common/topology/requests.hpp"

namespace picket::io {

/// One process's dealings with the sentinels, who take its destruction for the process's death.
/// Used on one loop, where every callback runs: never inside a method, and never after destruction.
class Sentinels {
 public:
  using OnReply = std::function<void(const topology::Reply&)>;
  static constexpr Duration kForever = Duration::max();

  virtual ~Sentinels() = default;

  /// Repeats `request` until the leader answers or `patience` ends. The reply's topology goes to
  /// `on_topology` first. `done` may be empty. Callers bound the number of open requests.
  virtual void ask(topology::Request request, OnReply done, Duration patience) = 0;
  void tell(topology::Request request, Duration patience = kForever) {
    ask(std::move(request), {}, patience);
  }
  /// Sends a registration, and again whenever the topology lacks the process. A second call
  /// replaces it.
  virtual void enroll(topology::Request registration) = 0;
  /// Takes a new report now, after a change that somebody waits for.
  virtual void refresh_report() = 0;
  /// Whether most sentinels have found this process at its announced address since it started.
  [[nodiscard]] virtual bool was_reached() const = 0;
};

/// The way to the sentinels that the settings name.
class ControlPlane {
 public:
  struct Applicant {
    /// Sentinels of any other cluster are ignored. If empty, the first one heard of is taken.
    std::string cluster_id;
    /// Gets committed, valid documents in rising order of version; it may skip some.
    std::function<void(const topology::TopologyPtr&)> on_topology;
    /// What heartbeats are answered with. Called once by join(), then ten times a second.
    std::function<topology::Report()> report;
  };

  virtual Result<std::unique_ptr<Sentinels>> join(Applicant applicant) = 0;

 protected:
  ~ControlPlane() = default;
};

}  // namespace picket::io
