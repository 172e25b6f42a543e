#pragma once

#include <memory>

#include "common/monitor/monitor.hpp"
#include "common/runtime/event_loop.hpp"
#include "common/runtime/worker.hpp"
#include "node/commands/engine/engine.hpp"
#include "node/commands/engine/expiry_cycle.hpp"
#include "node/commands/eviction.hpp"
#include "node/commands/links/links.hpp"
#include "node/scripting/scripting.hpp"
#include "node/server/clients.hpp"
#include "node/server/cluster/cluster.hpp"
#include "node/server/persistence/persistence.hpp"
#include "node/server/process.hpp"

namespace picket::node {

/// A data node: the engine, its clients and its services on one event loop.
///
/// The loop works in turns. During a turn commands run; at its end their effects go to the log with
/// one write and to each replica with one send, and the output that has become safe is released.
class Node final : private Host {
 public:
  explicit Node(Settings settings);
  ~Node();

  /// Recovers the data, and serves until SHUTDOWN or a signal.
  Status run();

 private:
  [[nodiscard]] Instant now() const override;
  [[nodiscard]] Duration unix_time() const override;
  void discard(Garbage garbage) override;
  void request_turn() override;
  void poll() override;

  Status start();
  void end_turn();
  [[nodiscard]] repl::Gate gate() const;
  void expire_keys();
  void evict_keys();
  void watch_wait_deadlines();
  Status shutdown_command(Context& ctx, Args args);
  void on_stop_signal();
  /// Hands over or leaves the in-sync set first, so that the shard hardly notices.
  void leave_and_shut_down(Persistence::FinalSave save);
  /// After an Error the node serves on, unless `force` is set.
  Status shut_down(Persistence::FinalSave save, bool force);
  void hand_on_stream();

  Settings settings_;
  runtime::EventLoop loop_;
  runtime::Worker reclaimer_{"picket-free"};
  Engine engine_{settings_, *this};
  ExpiryCycle expiry_{engine_};
  Eviction eviction_{engine_};
  Links links_{engine_};
  std::unique_ptr<Persistence> persistence_;
  Admin admin_{engine_, attach_process(engine_, clients_)};
  Scripting scripting_{engine_};
  Clients clients_{loop_, engine_, [this] { return gate(); }};
  std::optional<Cluster> cluster_;
  monitor::Monitor monitor_{loop_};
  runtime::Timer admin_timer_{loop_};
  runtime::Timer expiry_timer_{loop_};
  runtime::Timer eviction_timer_{loop_};
  runtime::Timer wait_timer_{loop_};
  runtime::Timer stop_timer_{loop_};
  Instant wait_timer_due_ = Instant::max();
  bool turn_requested_ = false;
  /// Inside poll(), and so in the middle of somebody's script.
  bool polling_ = false;
};

}  // namespace picket::node
