#pragma once

#include <functional>
#include <map>
#include <vector>

#include "node/engine/channels.hpp"
#include "node/engine/holds.hpp"
#include "node/engine/host.hpp"
#include "node/engine/waiters.hpp"
#include "node/engine/watches.hpp"

namespace picket::node {

/// The open sessions, which their connections own.
/// Invariant: nothing that it was given refers to a session that has been closed.
class Sessions {
 public:
  Sessions(Host& host, Holds& holds, Waiters& waiters, Watches& watches, Channels& channels)
      : host_(host), holds_(holds), waiters_(waiters), watches_(watches), channels_(channels) {}

  void open(Session& session);
  void close(Session& session);
  /// Drops a session's wait, transaction, watches and subscriptions, and selects database 0.
  void reset(Session& session);
  /// By id, which is also by age.
  [[nodiscard]] const std::map<uint64_t, Session*>& all() const { return sessions_; }

  std::vector<std::function<void(Session&)>> on_opened;
  CallObserver* observer = nullptr;

 private:
  Host& host_;
  Holds& holds_;
  Waiters& waiters_;
  Watches& watches_;
  Channels& channels_;
  std::map<uint64_t, Session*> sessions_;
  uint64_t last_id_ = 0;
};

}  // namespace picket::node
