#pragma once

#include <map>
#include <set>

#include "node/txn/station.hpp"

namespace picket::node::txn {

/// Sees a home's commits through to their participants.
///
/// Invariant: a decision stays in the ledger until each participant has applied it for good, or has
/// left the cluster. So for one that is prepared, no record means abort.
class Decisions {
 public:
  /// Goes on with those in the ledger.
  explicit Decisions(Station& station);

  /// In the open unit, which becomes the commit point.
  void commit(const Id& id, std::vector<std::string> participants);
  void on(const Committed& message);
  void on_closed(ChannelId channel);
  /// Tells those who have not been told.
  void announce();
  /// Takes the decisions that all have applied out of the ledger.
  void forget();
  [[nodiscard]] bool is_idle() const { return station_.ledger.decided().empty(); }

 private:
  void await(const Decided& decided);
  void settle(const Id& id, const std::string& shard);

  Station& station_;
  /// Each participant that has yet to answer, and the channel on which it was told.
  std::map<Id, std::map<std::string, ChannelId>> owed_;
  std::set<std::pair<Id, std::string>> untold_;
  std::vector<Id> settled_;
};

}  // namespace picket::node::txn
