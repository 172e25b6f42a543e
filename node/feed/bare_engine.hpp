#pragma once

#include "node/engine/engine.hpp"
#include "node/feed/libraries.hpp"

namespace picket::node::feed {

/// A node's engine without its server, to work out what commands make of some keys. No key expires.
class BareEngine final : private Host {
 public:
  BareEngine(const io::Clock& clock, Random chance);

  [[nodiscard]] Engine& engine() { return engine_; }
  [[nodiscard]] Keyspace& keyspace() { return engine_.keyspace(); }
  [[nodiscard]] Libraries& libraries() { return libraries_; }

  /// Runs a write that has worked where it came from.
  Status run(int db, const catalog::Command& command, Args words);
  /// Expired ones too. `visit` must change none.
  Status for_each_key(FunctionRef<Status(int db, const Entry&)> visit);

 private:
  [[nodiscard]] size_t used_memory() const override;
  void discard(Garbage /*garbage*/) override {}
  void request_turn() override {}

  Settings settings_;
  Engine engine_;
  Libraries libraries_;
  Buffer replies_;
  Session session_{nullptr, replies_};
};

}  // namespace picket::node::feed
