#pragma once

#include <optional>

#include "common/base/figures.hpp"
#include "node/core/migration/arrival.hpp"
#include "node/core/migration/departure.hpp"
#include "node/core/placement/view.hpp"
#include "node/migration/sweeper.hpp"

namespace picket::node {

class Transactions;
struct Scripting;

/// Does this node's share of whatever moves the topology shows: a primary sends or receives one
/// batch and frees leftovers, and every node hides what its shard does not own. Keyspace thread
/// only.
class Migration {
 public:
  Migration(io::Loop& loop, Engine& engine, const Scripting& scripting, const ClusterView& view,
            io::Sentinels& sentinels, Transactions& transactions);

  void on_stream(std::string_view units);
  /// `replicated` tells what the in-sync set has, whatever the durability.
  void end_turn(const repl::Gate& replicated);

 private:
  [[nodiscard]] bool is_primary() const;
  void follow_topology();
  void follow_attempt();
  void depart(const topology::Move& move);
  void sweep();
  void update_seal();

  Status import_command(Context& ctx, Args args);
  Status begin_import(Context& ctx, std::string_view cluster_id, std::string_view attempt);
  Status slotmap_command(Context& ctx, Args args);
  Status admit(const Call& call);
  void write_info(Figures& figures) const;

  io::Loop& loop_;
  Engine& engine_;
  const Scripting& scripting_;
  const ClusterView& view_;
  io::Sentinels& sentinels_;
  Transactions& transactions_;

  // What was last acted on. The view can change in the middle of a script, and this cannot.
  topology::TopologyPtr topology_;
  migration::Duties duties_;
  topology::Holdings owned_;
  topology::Holdings sealed_;

  std::optional<Departure> departure_;
  std::optional<Arrival> arrival_;
  migration::Sweeper sweeper_{engine_};
  io::Timer sweep_timer_{loop_};
  bool guarding_ = false;
};

}  // namespace picket::node
