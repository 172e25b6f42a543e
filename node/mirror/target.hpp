#pragma once

#include <deque>
#include <map>

#include "common/catalog/slot.hpp"
#include "node/mirror/position.hpp"

namespace picket::node::mirror {

/// Where a mirror writes, and how it gets in.
struct Destination {
  /// The first is the one that was given; the others are what it has named of its cluster.
  std::vector<Address> addresses;
  client::Login login;
  Duration patience = 30s;
  /// Hears of each address before it is dialled. May be empty.
  std::function<void(const Address&)> on_dial;
};

/// A Redis, a Valkey, a Picket or a Redis Cluster, until the first Error.
///
/// Invariant: no step with a number takes effect twice, whoever sends it. One server gets the steps
/// and the position in one transaction, on condition that the position is still the one last seen.
/// A Redis Cluster has no such transaction, so each slot has a *mark* with its last step's number.
class Target {
 public:
  Target(Strand& strand, Destination& destination) : strand_(strand), destination_(destination) {}

  Status connect();

  /// Empty if there is none.
  Result<std::string> read_position();
  /// Steps that the target cannot hold go to the position's omissions.
  Status commit(std::vector<Step> steps, Position& position);
  /// Runs a command that has no key at every server.
  Status broadcast(const Step& step, Omissions& omissions);
  /// Removes the marks, and then the position.
  Status remove_position();

  /// Visits the names in one database, a page at a time, but for the mirror's own.
  using VisitPage = FunctionRef<Status(Server& server, Words& keys)>;
  Status scan(int db, std::string_view type, VisitPage visit);
  /// The numbers of the databases that have keys.
  Result<std::vector<int>> databases_in_use();
  Result<uint64_t> evictions();

  [[nodiscard]] bool is_cluster() const { return !owners_.empty(); }
  [[nodiscard]] bool is_picket() const { return is_picket_; }
  [[nodiscard]] bool is_redis_70() const { return is_redis_70_; }
  /// Empty unless it is a Picket's proxy.
  [[nodiscard]] const std::string& cluster_id() const { return cluster_id_; }
  [[nodiscard]] bool is_unwelcome() const;
  Server& server_of(std::string_view key);

 private:
  Server& dial(const Address& address);
  Status learn_slots(Server& seed);
  Status drop_foreign_databases(std::vector<Step>& steps, Omissions& omissions);
  Status commit_by_slot(std::vector<Step> steps, Omissions& omissions);
  Status read_marks(const std::map<Slot, std::vector<Step>>& slots);
  Status swap_position(std::vector<Step> steps, Position* position);

  Strand& strand_;
  Destination& destination_;
  std::deque<Server> servers_;
  bool is_picket_ = false;
  bool is_redis_70_ = false;
  std::string cluster_id_;
  std::string position_;
  std::map<int, bool> has_database_{{0, true}};

  // Of a Redis Cluster.
  std::vector<Server*> owners_;
  std::map<Address, size_t> replicas_;
  std::map<Slot, uint64_t> marks_;
};

}  // namespace picket::node::mirror
