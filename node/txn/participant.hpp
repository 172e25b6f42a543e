#pragma once

#include <map>
#include <memory>

#include "node/txn/station.hpp"
#include "node/txn/workbench.hpp"

namespace picket::node::txn {

/// A shard's part in the attempts that use its keys: it locks, runs steps on a draft, votes, and
/// does as the home decides. Call it outside any unit, unless a function says otherwise.
///
/// Invariant: a part that has voted keeps its locks until the home's word, through any failover.
/// Any other may be dropped at any time, and leaves no trace.
class Participant {
 public:
  /// Takes the locks of whatever the ledger has prepared.
  explicit Participant(Station& station);
  ~Participant();

  void on(ChannelId from, Step step);
  void on(ChannelId from, const Prepare& message);
  void on(ChannelId from, const Commit& message);
  void on(ChannelId from, const Abort& message);
  void on_closed(ChannelId channel);
  /// Asks after the decisions that are overdue.
  void inquire();
  /// Drops the parts that use any of `batch`. Returns false while one that has voted does.
  bool vacate(const topology::Holdings& batch);
  [[nodiscard]] bool locks_a_database() const;
  [[nodiscard]] bool is_idle() const { return parts_.empty(); }

  // The home's own part needs no record: it is part of the decision.

  /// From now on only an Abort drops it. Returns false if it has been dropped already.
  bool pin(const Id& id);
  [[nodiscard]] bool changes_anything(const Id& id) const;
  /// In the unit of the decision.
  void keep(const Id& id);

 private:
  class Part;

  [[nodiscard]] Part* find(const Id& id) const;
  void run(Part& part);
  [[nodiscard]] Setback check_keys(const Step& step) const;
  Result<std::vector<Outcome>> run_in_unit(const Step& step, Draft& draft);
  void quit(Part& part, Setback setback, std::string error = {});
  void finish(Part& part, bool commits);

  Station& station_;
  Engine& engine_ = station_.engine;
  Workbench workbench_{engine_};
  std::map<Id, std::unique_ptr<Part>> parts_;
};

}  // namespace picket::node::txn
