#pragma once

#include "node/engine/registry.hpp"
#include "node/engine/units.hpp"

namespace picket::node {

/// Runs one command that has been admitted, inside the open unit: calls its function, puts its
/// effect on the stream, and shows it to the observer.
class Runner {
 public:
  Runner(Registry& registry, Units& units, Context::Reach reach)
      : registry_(registry), units_(units), reach_(reach) {}

  /// It writes no Error, and after one `reply` is as it was.
  Status run(const Call& call, resp::Writer& reply);
  /// Whether the command that has just run waits for keys, and so has written no reply.
  [[nodiscard]] bool blocked() const { return blocked_; }

  CallObserver* observer = nullptr;

 private:
  const Registry& registry_;
  Units& units_;
  const Context::Reach reach_;
  bool blocked_ = false;
};

}  // namespace picket::node
