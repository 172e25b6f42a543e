#pragma once

#include "node/engine/engine.hpp"
#include "node/txn/messages.hpp"

namespace picket::node::txn {

/// Runs the operations of steps on this node's keyspace. Keyspace thread only.
class Workbench {
 public:
  explicit Workbench(Engine& engine);

  /// Fails if it makes no sense. All below expect one that does.
  static Status check(const Operation& operation);
  static void for_each_claim(const Operation& operation, VisitClaim visit);

  /// Asks the holds and the guards. Call it in a unit, and before any draft begins.
  Status admit(const Operation& operation);
  /// Call it while `draft` is open. An Error means that the attempt cannot go on.
  Result<Outcome> run(const Operation& operation, Draft& draft);
  /// Applies, in the open unit, effects that an earlier primary has prepared.
  void replay(std::string_view effects, int last_db);

 private:
  Outcome run_command(const Operation& operation, bool is_observed);
  Result<Outcome> compute(const Operation& operation);
  Outcome fetch(const Operation& operation);
  Result<Outcome> fetch_all(int db);
  Status store(const Value& value);
  Status put(const Value& value, Draft& draft);
  [[nodiscard]] Value value_of(int db, std::string_view key, const Entry* entry) const;

  Engine& engine_;
  Keyspace& keyspace_ = engine_.keyspace();
  Buffer output_;
  Session session_{nullptr, output_};
  std::string rules_;
};

Error too_many_bytes();

}  // namespace picket::node::txn
