#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <unordered_map>

#include "node/engine/holds.hpp"
#include "node/engine/locks.hpp"
#include "node/engine/request_batch.hpp"

namespace picket::node {

/// Keeps the requests that have met a lock, and offers each again when its turn has come. Keyspace
/// thread only.
///
/// Invariant: a parked request has had no effect, and its session is Suspended.
class Parking {
 public:
  using Dispatch = std::function<void(Session&, const Request&)>;

  Parking(Host& host, Locks& locks, Holds& holds, Dispatch dispatch);
  ~Parking();

  /// `met` is a claim that only running the request has shown.
  void park(const Call& call, const Claim* met = nullptr);
  /// Takes a request that is to be offered soon, whatever the locks.
  void offer_soon(Session& session, const catalog::Command& command, Args args);
  void forget(const Session& session);

  /// Offers one request whose turn it is. Returns false if there was none.
  bool offer_next();
  /// Whether the request that is being offered has had its locks granted.
  [[nodiscard]] bool has_waited(const Session& session) const;

 private:
  class Parked;

  Parked& admit(Session& session, const catalog::Command& command, Args args);
  void make_due(Parked& parked);

  Host& host_;
  Locks& locks_;
  Holds& holds_;
  Dispatch dispatch_;
  std::unordered_map<const Session*, std::unique_ptr<Parked>> parked_;
  std::unique_ptr<Parked> offered_;
  std::deque<const Session*> due_;
  /// Those that a hold has stopped since.
  std::vector<const Session*> held_;
};

}  // namespace picket::node
