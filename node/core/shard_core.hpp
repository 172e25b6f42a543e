#pragma once

#include <memory>

#include "common/io/disk.hpp"
#include "common/io/loop.hpp"
#include "common/io/process.hpp"
#include "common/io/sentinels.hpp"
#include "node/core/clients/clients.hpp"
#include "node/core/cluster/cluster.hpp"
#include "node/core/process_info.hpp"
#include "node/engine/defragmenter.hpp"
#include "node/engine/engine.hpp"
#include "node/engine/eviction.hpp"
#include "node/engine/expiry_cycle.hpp"
#include "node/engine/look_ahead.hpp"
#include "node/links/links.hpp"
#include "node/scripting/scripting.hpp"
#include "node/storage/persistence.hpp"

namespace picket::node {

/// All that a ShardCore knows of the world. It must outlive the core.
struct Surroundings {
  io::Loop& loop;
  io::Disk& disk;
  io::Process& process;
  io::ControlPlane& control;
  /// Every id and every choice follows from it.
  Random chance;
};

/// A whole data node but for its I/O: the engine, its clients and its services on one loop. The
/// server and the simulator each give it surroundings. The loop's thread only.
///
/// The loop works in turns. During a turn commands run; at its end their effects go to the log with
/// one write and to each replica with one send, and the output that has become safe is released.
///
/// It may be destroyed between any two events, and leaves nothing on the loop that refers to it.
/// That closes its connections and tidies its folder, so to play a crash, cut both off first.
class ShardCore final : private Host {
 public:
  ShardCore(Settings settings, const Surroundings& world);
  ~ShardCore();

  // Start-up is these three in order, with no event between them; a server opens its ports there.
  // After an Error the core can only be destroyed.

  /// Sets up the users and locks the data folder.
  Status open();
  /// Loads the data.
  Status recover();
  /// Begins a new incarnation, and serves until SHUTDOWN or stop().
  Status start();

  void accept(io::Socket socket) { clients_.accept(std::move(socket)); }
  /// A hint that clients have sent `inputs`, which their sockets will deliver next.
  void expect(std::span<const std::string_view> inputs);
  /// For a signal: leaves the shard, saves, and has the process stop. Takes SHUTDOWN's `options`.
  void stop(const std::vector<std::string>& options = {});
  void follow(const settings::SecretFiles& files) { configuration_.follow(files); }

  /// Fails, with the reason, unless another node of the shard could now be restarted.
  [[nodiscard]] Status readiness() const { return cluster_->readiness(); }
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] Engine& engine() { return engine_; }
  [[nodiscard]] const Persistence& persistence() const { return *persistence_; }
  [[nodiscard]] const Cluster& cluster() const { return *cluster_; }

 private:
  [[nodiscard]] size_t used_memory() const override { return process_.used_bytes(); }
  void discard(Garbage garbage) override;
  void request_turn() override;

  void end_turn();
  bool in_script() { return engine_.dispatcher().resumable().is_suspended(); }
  [[nodiscard]] repl::Gate gate() const;
  void expire_keys();
  void evict_keys();
  void defragment();
  void watch_wait_deadlines();
  Status shutdown_command(Context& ctx, Args args);
  /// Hands over or leaves the in-sync set first, so that the shard hardly notices.
  void leave_and_shut_down(Persistence::FinalSave save);
  /// After an Error the node serves on, unless `force` is set.
  Status shut_down(Persistence::FinalSave save, bool force);
  void hand_on_stream();

  Settings settings_;
  io::Loop& loop_;
  io::Disk& disk_;
  io::Process& process_;
  io::ControlPlane& control_;
  io::Tasks tasks_{loop_};
  bool turn_requested_ = false;
  std::unique_ptr<io::Worker> reclaimer_;
  Engine engine_;
  ExpiryCycle expiry_{engine_};
  Eviction eviction_{engine_};
  Forecast forecast_;
  Links links_{engine_};
  std::unique_ptr<Persistence> persistence_;
  Admin admin_{engine_, attach_process(engine_, process_, clients_)};
  NodeConfiguration configuration_{loop_, engine_, admin_};
  Defragmenter defragmenter_{engine_};
  Scripting scripting_{engine_};
  Clients clients_{loop_, engine_, [this] { return gate(); }};
  std::optional<Cluster> cluster_;
  io::Timer admin_timer_{loop_};
  io::Timer expiry_timer_{loop_};
  io::Timer eviction_timer_{loop_};
  io::Timer defragment_timer_{loop_};
  io::Timer wait_timer_{loop_};
  io::Timer stop_timer_{loop_};
  Instant wait_timer_due_ = Instant::max();
};

}  // namespace picket::node
