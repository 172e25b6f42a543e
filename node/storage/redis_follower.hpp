#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "common/base/address.hpp"
#include "common/io/loop.hpp"
#include "common/settings/settings.hpp"

namespace picket::node {

class Engine;
class Persistence;

/// Makes this node a replica of a stock Redis or Valkey, until it is destroyed. It reconnects by
/// itself. The source's commands enter the node's own stream, so they reach its log and replicas.
/// Keyspace thread only.
class RedisFollower {
 public:
  /// Logs in with `masteruser` and `masterauth`. `on_replaced` is called after a full sync has
  /// replaced the data, as Persistence::install() does.
  RedisFollower(io::Loop& loop, Engine& engine, Persistence& persistence, const Settings& settings,
                Address source, std::function<void()> on_replaced);
  ~RedisFollower();

  [[nodiscard]] bool link_up() const;
  [[nodiscard]] bool syncing() const;
  /// The source's replication offset that has been applied.
  [[nodiscard]] uint64_t offset() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace picket::node
