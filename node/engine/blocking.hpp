#pragma once

#include "node/engine/guards.hpp"
#include "node/engine/locks.hpp"
#include "node/engine/runner.hpp"
#include "node/engine/waiters.hpp"

namespace picket::node {

/// Commands that answer later: on keys, such as BLPOP, or on a service, such as WAIT.
/// Invariant: each answer is a unit of its own, and those for one key come in order of arrival.
class Blocking {
 public:
  Blocking(Host& host, Keyspace& keyspace, Units& units, Guards& guards, Runner& runner,
           Waiters& waiters, Locks& locks)
      : host_(host),
        keyspace_(keyspace),
        units_(units),
        guards_(guards),
        runner_(runner),
        waiters_(waiters),
        locks_(locks) {}

  /// Leaves the running command, which may_block(), without a reply. A zero `timeout` is for ever.
  WaitId suspend(Context& ctx, Millis timeout, LateReply on_timeout);
  /// The same until one of the keys has changed, when the command runs again.
  void await_keys(Context& ctx, const Await& await);
  /// Answers a waiting command. Returns false if that wait is over. Inside another command the
  /// answer is written when that one ends.
  bool resume(WaitId id, LateReply reply);
  void time_out_waits();
  /// Answers each session that waits for keys with `error`.
  void end_waits_for_keys(std::string_view error);

  /// Call after each unit: answers whoever it has unblocked.
  void serve_unblocked() {
    if (waiters_.has_ready_keys() || !due_answers_.empty() || !locked_keys_.empty()) [[unlikely]]
      serve_waiters();
  }
  /// How many times a change to a key has had a wait looked at.
  [[nodiscard]] uint64_t visits() const { return visits_; }

 private:
  WaitId start_wait(Context& ctx, Millis timeout, Waiters::Wait wait);
  void serve_waiters();
  void serve_key(const Waiters::ReadyKey& ready);
  /// Tells the observer of a wait that ends without its command running again.
  void report_end(const Waiters::Wait& wait, const Status& outcome) const;
  /// Runs `reply` as a unit of the waiting session. The wait ends, unless `reply` is its command
  /// `again` and that blocks once more.
  void answer(WaitId id, FunctionRef<Status(resp::Writer&)> reply, bool again);

  Host& host_;
  Keyspace& keyspace_;
  Units& units_;
  const Guards& guards_;
  Runner& runner_;
  Waiters& waiters_;
  const Locks& locks_;
  /// Ready keys whose first waiter has met a lock, and Locks::releases() when they were last tried.
  std::set<std::pair<int, std::string>> locked_keys_;
  uint64_t releases_ = 0;
  std::vector<std::pair<WaitId, LateReply>> due_answers_;
  uint64_t visits_ = 0;
};

}  // namespace picket::node
