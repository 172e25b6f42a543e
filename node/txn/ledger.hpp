#pragma once

#include <map>

#include "node/engine/engine.hpp"
#include "node/txn/messages.hpp"

namespace picket::node::txn {

/// A participant's promise to apply `effects` if it is told to.
struct Prepared {
  Id id;
  std::string cluster;
  UnixMillis since = 0;
  std::vector<OwnedClaim> claims;
  std::string effects;
  int last_db = 0;
};
/// It has applied them in this unit, or never will.
struct Finished {
  Id id;
};
/// The commit point, at the home.
struct Decided {
  Id id;
  std::string cluster;
  std::vector<std::string> participants;
};
/// Every participant has applied these.
struct Forgotten {
  std::vector<Id> ids;
};

using Record = std::variant<Prepared, Finished, Decided, Forgotten>;

/// Reads the argument of PICKET TXN, or what Ledger::save() has given.
Result<std::vector<Record>> parse_records(std::string_view bytes);

/// What a shard must remember of transactions across a failover. A replica's copy follows the
/// stream, and snapshots hold it. Keyspace thread only.
///
/// Invariant: it changes only by a record in the stream.
class Ledger {
 public:
  explicit Ledger(Engine& engine);

  /// Adds it to the open unit.
  void write(Record record);
  [[nodiscard]] const std::map<Id, Prepared>& prepared() const { return prepared_; }
  [[nodiscard]] const std::map<Id, Decided>& decided() const { return decided_; }

  /// A version, and the records that make it what it is. No bytes at all are an empty ledger.
  [[nodiscard]] std::string save() const;
  Status load(std::string_view saved);
  /// For a node outside any cluster, where nobody could ever tell it what was decided.
  void clear();

 private:
  Status apply_all(std::string_view bytes);
  void apply(Record record);

  Engine& engine_;
  std::map<Id, Prepared> prepared_;
  std::map<Id, Decided> decided_;
};

}  // namespace picket::node::txn
