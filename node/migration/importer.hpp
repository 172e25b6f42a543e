#pragma once

#include "node/engine/engine.hpp"
#include "node/migration/batch.hpp"

namespace picket::node::migration {

/// Runs an Exporter's frames on the target. Their commands go onto the target's own stream, so its
/// log, its replicas and its gate treat them like any other write. Keyspace thread only.
class Importer {
 public:
  Importer(Engine& engine, const Holdings& batch)
      : engine_(engine), db_(database_of(batch)), slots_(slots_in(batch, db_)) {}

  /// Call it inside a unit. After an Error the commands before the bad one have run.
  Status apply(std::string_view frame);

 private:
  Status run_all(std::string_view frame);
  Status run(const Request& request);

  Engine& engine_;
  const int db_;
  const SlotMask slots_;
  Buffer discarded_replies_;
  Session session_{nullptr, discarded_replies_};
  RequestBatch requests_;
};

}  // namespace picket::node::migration
