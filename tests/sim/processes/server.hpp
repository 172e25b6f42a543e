#pragma once

#include "tests/sim/machine/network.hpp"
#include "tests/sim/processes/quorum.hpp"

namespace picket::sim {

/// What the nodes and proxies of a cluster share.
struct Site {
  explicit Site(Config chosen) : config(std::move(chosen)) {}

  const Config config;
  World world{config.seed};
  Network network{world, config.network_window};
  Quorum quorum{world, config};
};

/// The lives and deaths of a node or a proxy. A death may come in the middle of its own code.
class Server : public Process {
 public:
  Server(Site& site, uint16_t own_port, ProcessRole role);
  Server(const Server&) = delete;

  /// Does nothing if it is up.
  void start();
  /// SIGKILL.
  void crash();
  void lose_power();
  /// SIGTERM.
  void stop();
  [[nodiscard]] bool is_stopping() const { return stopping_; }

  Settings settings;  ///< For its next start.

 protected:
  /// Call bury() first.
  ~Server() = default;

  /// Ends the process, and frees all that it had.
  void bury();

  // Each is called inside the process.
  virtual void boot() = 0;
  virtual void on_stop_signal() = 0;
  /// It is dead by then, perhaps since long.
  virtual void clear_away() = 0;

  Site& site_;
  World& world_;

 private:
  bool stopping_ = false;
};

}  // namespace picket::sim
