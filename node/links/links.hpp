#pragma once

#include "node/engine/engine.hpp"
#include "node/links/ages.hpp"
#include "node/links/link_table.hpp"

namespace picket::node {

/// The node's end of the proxy's links, which make a retry after a failover exact. The commands are
/// described in docs/internals/proxy-links.md. Keyspace thread only; it must outlive every session.
///
/// Invariant: the unit that holds a request's effects also holds its reply, and those of the link's
/// earlier writes that had none.
class Links {
 public:
  explicit Links(Engine& engine);

  [[nodiscard]] LinkTable& table() { return table_; }
  [[nodiscard]] Ages& ages() { return ages_; }
  /// Frees what requests that have waited leave behind. Call it once a turn.
  void tidy();

 private:
  class Tap;

  Status open(Context& ctx, Args args);
  Status resume(Context& ctx, Args args);
  Status open_reader(Context& ctx, Args args);
  Status unlink(Context& ctx, Args args);
  Status record(Context& ctx, Args args);

  Status check_can_attach(const Context& ctx, std::string_view id) const;
  void attach(Context& ctx, LinkRecord& link, int database, uint64_t last_sequence);
  void forget(std::string_view id);
  void make_room();
  [[nodiscard]] size_t budget() const { return engine_.settings().maxmemory_stored_replies; }

  Engine& engine_;
  LinkTable table_;
  Ages ages_;
  std::vector<Tap*> untidy_;
  UnixMillis last_sweep_ = 0;
};

Error not_primary();

/// PICKET WITH, by which a proxy without transactions across shards has a read-only command run on
/// keys of several shards.
Status run_on_copies(Engine& engine, Context& ctx, Args args);

}  // namespace picket::node
