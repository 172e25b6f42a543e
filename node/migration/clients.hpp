#pragma once

#include "node/engine/engine.hpp"
#include "node/migration/batch.hpp"

/// What a move means for a node's clients. Keyspace thread only.
namespace picket::node::migration {

/// Whether the command works on a whole database, as DBSIZE and FLUSHALL do, or is a script.
bool may_use_any_key(const catalog::Command& command);

/// Whether the call could read or change something in `batch`.
bool concerns(const Call& call, const Holdings& batch);

/// For slots that have gone to another shard: redirects the clients that are blocked on their keys,
/// spoils each WATCH on them, and ends the subscriptions to their shard channels. The engine must
/// be idle, and its guards must know the new owner.
void dismiss_clients(Engine& engine, const Holdings& lost);

/// PICKET WEIGH: the estimated bytes of each slot of database 0, then of each other database.
Status weigh(Context& ctx, Args args);

/// About the bytes that the keys of `holdings` take, from a few hundred samples. A rare large value
/// is left out, so it errs on the low side.
size_t estimate_size(Keyspace& keyspace, const Holdings& holdings, Random random);

}  // namespace picket::node::migration
