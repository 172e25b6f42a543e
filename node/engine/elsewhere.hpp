#pragma once

#include "common/resp/writer.hpp"
#include "node/engine/claims.hpp"

namespace picket::node {

/// What the engine needs of transactions across shards. Keyspace thread only.
class Elsewhere {
 public:
  /// Whether only a transaction across shards can run the call.
  [[nodiscard]] virtual bool is_needed(const Call& call) const = 0;
  /// Takes a request that has been admitted. It ends with Dispatcher::complete().
  virtual void take(const Call& call) = 0;
  /// Ends the session's request, if it has one here, with no effect and no reply.
  virtual void forget(const Session& session) = 0;

 protected:
  ~Elsewhere() = default;
};

/// Carries the calls of a script to the shards of its transaction. Other requests, and other
/// scripts, run during each of these. An Error ends the script, and nothing of it stays.
class Courier {
 public:
  /// The command's own errors go to `reply`.
  virtual Status call(const Call& call, resp::Writer& reply) = 0;
  /// Lets the node have a turn.
  virtual Status yield() = 0;
  /// Makes `error` the reply to the whole request. It may be called at any time.
  virtual void give_up(std::string_view error) = 0;

 protected:
  ~Courier() = default;
};

}  // namespace picket::node
