#pragma once

#include "common/io/sentinels.hpp"
#include "tests/sim/machine/disk.hpp"
#include "tests/sim/machine/loop.hpp"
#include "tests/sim/processes/server.hpp"

namespace picket::node {
class Engine;
class ShardCore;
namespace repl {
class Replicator;
}
}  // namespace picket::node

namespace picket::sim {

/// The shipped ShardCore on a simulated machine. It reports any difference that the core finds in
/// its own copy, since the core would go on to heal it.
class Node final : public Server, private io::ControlPlane {
 public:
  Node(Site& site, uint16_t own_port, size_t shard);
  ~Node();

  /// Ends the process. It comes back as a new node under the old name.
  void wipe();

  [[nodiscard]] size_t shard() const { return shard_; }
  /// Why the last start failed; empty if it did not.
  [[nodiscard]] const std::string& start_failure() const { return start_failure_; }
  /// Whether it is up, and its data is all that its position stands for.
  [[nodiscard]] bool is_comparable();

  // While it is up.

  [[nodiscard]] const node::repl::Replicator& replicator() const;
  [[nodiscard]] const topology::Member& member() const;
  [[nodiscard]] topology::Position position() const;
  /// How much of the stream its log has, by the standard of `appendfsync`; and has fsynced.
  [[nodiscard]] uint64_t logged() const;
  [[nodiscard]] uint64_t synced() const;
  /// Up to where it has let replies go, if it is the primary of `epoch`; otherwise 0.
  [[nodiscard]] uint64_t released_in(uint64_t epoch) const;
  [[nodiscard]] bool thinks_it_is_primary() const;
  [[nodiscard]] bool thinks_its_shard_owns(int db, uint16_t slot) const;
  /// What its `maxmemory` limits: the size of its entries. The real heap is shared by all simulated
  /// processes, and depends on what ran before.
  [[nodiscard]] size_t used_memory() const;
  /// A number in its INFO.
  [[nodiscard]] uint64_t figure(std::string_view section, std::string_view name);
  [[nodiscard]] size_t session_count() const;
  /// What it would tell the sentinels now.
  [[nodiscard]] topology::Report report();
  /// Looks at its data, or changes it behind everybody's back.
  void with_engine(FunctionRef<void(node::Engine&)> visit);

  Disk disk{world_, *this};
  /// Its data has been changed behind its back, so its copy may differ.
  bool tampered = false;

 private:
  class System;

  void boot() override;
  void on_stop_signal() override;
  void clear_away() override;
  Result<std::unique_ptr<io::Sentinels>> join(Applicant applicant) override;
  topology::Report checked_report();
  [[nodiscard]] bool runs_a_script() const;

  const size_t shard_;
  Loop loop_;
  const std::unique_ptr<System> system_;
  std::string start_failure_;
  uint64_t stored_version_ = 0;  ///< Of the latest settings and users that it said it had stored.
  std::function<topology::Report()> report_;
  std::unique_ptr<node::ShardCore> core_;
};

}  // namespace picket::sim
