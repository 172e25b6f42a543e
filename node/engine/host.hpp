#pragma once

#include "common/io/clock.hpp"
#include "node/store/keyspace.hpp"

namespace picket::node {

/// What the engine needs from the process around it.
class Host {
 public:
  explicit Host(const io::Clock& clock) : clock_(clock) {}

  [[nodiscard]] Instant now() const { return clock_.now(); }
  [[nodiscard]] Duration unix_time() const { return clock_.unix_time(); }
  /// What `maxmemory` limits.
  [[nodiscard]] virtual size_t used_memory() const = 0;
  /// Frees on another thread.
  virtual void discard(Garbage garbage) = 0;
  /// Asks for the end of a turn, at which the stream's pending bytes go to the log and replicas.
  virtual void request_turn() = 0;

 protected:
  ~Host() = default;

 private:
  const io::Clock& clock_;
};

}  // namespace picket::node
