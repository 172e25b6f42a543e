#pragma once

#include <functional>
#include <memory>

#include "node/commands/admin/traces.hpp"

namespace picket::node {

/// HOTKEYS: which keys take the most time and traffic, from a START to a STOP. A command's cost is
/// shared evenly among its keys. Keyspace thread only.
class HotKeys {
 public:
  /// What the keyspace thread has used so far.
  struct Usage {
    Duration user{};
    Duration system{};
    uint64_t network_bytes = 0;
  };

  HotKeys(Engine& engine, std::function<Usage()> usage);
  ~HotKeys();

  [[nodiscard]] bool is_active() const { return active_; }
  /// Only while is_active().
  void on_finished(const Call& call, const CallCost& cost);
  /// Stops when the DURATION is over.
  void check_deadline();
  void describe(Figures& figures) const;

 private:
  struct Survey;

  Status start(Context& ctx, Args args);
  Status stop(Context& ctx, Args args);
  Status reset(Context& ctx, Args args);
  Status get(Context& ctx, Args args);
  void update_totals();

  Engine& engine_;
  std::function<Usage()> usage_;
  Random random_{1};
  std::unique_ptr<Survey> survey_;  ///< The running one or the last.
  bool active_ = false;
};

}  // namespace picket::node
