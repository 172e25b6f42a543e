#pragma once

#include <memory>
#include <optional>

#include "common/io/sentinels.hpp"
#include "node/audit/copy.hpp"
#include "node/core/clients/clients.hpp"
#include "node/core/cluster/holdings_record.hpp"
#include "node/core/cluster/message_bus.hpp"
#include "node/core/cluster/node_configuration.hpp"
#include "node/core/cluster/node_state.hpp"
#include "node/core/migration/migration.hpp"
#include "node/core/outlets/outlets.hpp"
#include "node/core/placement/placement.hpp"
#include "node/core/replication/replication_commands.hpp"
#include "node/core/transactions/transactions.hpp"

namespace picket::node {

/// A node's place among others: its identity, its dealings with the sentinels, its replication, and
/// the face that it shows to clients. A node without sentinels is a cluster of one. Keyspace thread
/// only.
class Cluster {
 public:
  /// Make it before the data is recovered.
  Cluster(io::Loop& loop, io::ControlPlane& control, Engine& engine, Persistence& persistence,
          Clients& clients, const Scripting& scripting, NodeConfiguration& configuration,
          Ages& ages);

  /// Call once the data is recovered. It begins a new incarnation, which has no role yet.
  Status start();
  /// Goes on with whatever waits for a lock or for another shard.
  void proceed() { transactions_.proceed(); }
  void on_stream(std::string_view units);
  void end_turn();
  [[nodiscard]] const repl::Gate& gate() const { return replication_.core().gate(); }

  [[nodiscard]] const ClusterView& view() const { return view_; }
  [[nodiscard]] const repl::Replicator& replicator() const { return replication_.core(); }
  [[nodiscard]] bool has_sentinels() const { return sentinels_ != nullptr; }
  /// Hands over and leaves the in-sync set, if that can be done soon, and calls `done`.
  void leave(std::function<void()> done) { replication_.leave(std::move(done)); }
  /// Call when the data is on disk and nothing more will be acknowledged.
  void record_clean_shutdown();
  /// Fails, with the reason, unless another node of the shard could now be restarted.
  [[nodiscard]] Status readiness() const;

  /// For the reports to the sentinels. Set them before start().
  std::function<double()> commands_per_second;
  std::function<bool()> is_out_of_memory;

 private:
  void stand_alone();
  Status begin_incarnation();
  Status join();
  void enroll();
  void on_topology(const topology::TopologyPtr& topology);
  void act_on(const topology::TopologyPtr& topology);
  void set_view(const topology::TopologyPtr& topology);
  void pin_cluster();
  void offer_databases();
  /// Warns of settings that mean less, or nothing, with sentinels.
  void warn_of_settings(const Settings& before) const;
  Status on_settings_changed(const Settings& before);
  [[nodiscard]] topology::NodeRecord own_record() const;
  [[nodiscard]] topology::Report report() const;
  [[nodiscard]] std::string write_refusal() const;
  [[nodiscard]] uint64_t count_keys() const;

  io::Loop& loop_;
  io::Tasks tasks_{loop_};
  io::ControlPlane& control_;
  Engine& engine_;
  Settings& settings_;
  Persistence& persistence_;
  Clients& clients_;
  const Scripting& scripting_;
  NodeConfiguration& configuration_;
  NodeState state_;
  HoldingsRecord holdings_{persistence_};
  ClusterView view_;
  audit::Copy copy_;
  Replication replication_{loop_, engine_, persistence_, copy_};
  ReplicationCommands commands_{engine_, persistence_, replication_};
  Placement placement_{engine_, replication_, view_};
  MessageBus bus_{loop_, engine_, replication_, view_};
  Transactions transactions_;
  Outlets outlets_{loop_, engine_, persistence_, replication_, view_};
  std::unique_ptr<io::Sentinels> sentinels_;
  std::optional<Migration> migration_;
  /// One that has arrived, and that replication defers.
  topology::TopologyPtr deferred_;
  bool is_listed_as_spare_ = false;
  /// Its data is another cluster's, and the operator lets this one overwrite it.
  bool changing_cluster_ = false;
  bool just_demoted_ = false;
};

/// The CLUSTER commands that read, ASKING, READONLY, READWRITE and INFO cluster.
void add_cluster_commands(Engine& engine, const ClusterView& view);
/// FAILOVER, CLUSTER FAILOVER and CLUSTER FORGET. `sentinels` may be null.
void add_failover_commands(Engine& engine, const ClusterView& view, io::Sentinels* sentinels);
Error cluster_support_disabled();

}  // namespace picket::node
