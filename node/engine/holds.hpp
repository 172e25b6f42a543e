#pragma once

#include <array>
#include <functional>
#include <vector>

#include "node/engine/session.hpp"
#include "node/store/keyspace.hpp"

namespace picket::node {

/// Which commands wait instead of starting. From Writes up, no key expires or is evicted either.
enum class Hold : uint8_t { Nothing, Writes, Data, Everything };
enum class Holder : uint8_t { ClientPause, Replication, Persistence };

/// Decides which requests may not start yet, and remembers their sessions.
/// Invariant: a Postponed request has had no effect, so it can be offered again as it stands.
class Holds {
 public:
  explicit Holds(Keyspace& keyspace) : keyspace_(keyspace) {}

  void set(Holder holder, Hold hold);
  [[nodiscard]] bool any() const { return strongest_ != Hold::Nothing; }
  [[nodiscard]] bool is_held_by(Holder holder) const {
    return holds_[static_cast<size_t>(holder)] != Hold::Nothing;
  }
  /// If set, a request for which it is true waits. A slot move seals its batch with it.
  std::function<bool(const Call&)> seal;
  /// While the running snapshot can take no more, writes wait.
  bool snapshot_lags = false;

  [[nodiscard]] bool stops(const Call& call) {
    return ((any() || keyspace_.snapshot_running()) && must_wait(call)) || (seal && seal(call));
  }
  void postpone(Session& session);
  /// Has every Postponed session offer its request again.
  void retry_postponed();
  /// Called then too.
  std::function<void()> on_retry;
  void forget(Session& session) { std::erase(postponed_, &session); }

 private:
  [[nodiscard]] bool must_wait(const Call& call);

  Keyspace& keyspace_;
  std::array<Hold, 3> holds_{};
  Hold strongest_ = Hold::Nothing;
  std::vector<Session*> postponed_;
};

}  // namespace picket::node
