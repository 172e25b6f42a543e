#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "common/base/function_ref.hpp"
#include "common/topology/messages.hpp"

namespace picket::sentinel {

/// Requests that wait for a leader or a commit. A follower passes them on, and a leader applies
/// them to its next proposal. Any may be dropped, since callers repeat them. One thread.
///
/// Invariant: a reply leaves only in the term in which its request was applied.
class PendingRequests {
 public:
  static constexpr size_t kMaxPending = 4096;

  struct Origin {
    uint64_t caller = 0;
    std::string follower;  ///< The sentinel that passed it on, if any.

    bool operator==(const Origin&) const = default;
  };
  struct Answered {
    Origin origin;
    topology::Answer answer;
    bool configures = false;  ///< This leader applied it, and it is a Configure.
  };

  /// `first_serial` is random, so that an answer meant for an earlier run matches nothing.
  explicit PendingRequests(uint64_t first_serial) : last_serial_(first_serial) {}

  void add(Origin origin, const topology::Call& call, bool leading, Instant now);
  void expire(Instant now);
  [[nodiscard]] bool empty() const { return pending_.empty(); }

  /// A leader applies the requests in order, until `apply` returns nothing.
  void apply_all(uint64_t term,
                 FunctionRef<std::optional<topology::Reply>(const topology::Request&)> apply);
  /// Call only when all that was applied in `term` is committed.
  std::vector<Answered> take_applied(uint64_t term);

  /// What a follower has yet to send to the leader of `term`.
  std::vector<topology::Call> pass_on(uint64_t term);
  std::optional<Answered> take_passed_on(const topology::Answer& from_leader);

 private:
  struct Pending {
    Origin origin;
    topology::Call call;
    uint64_t serial = 0;  ///< Its id when this sentinel passes it on.
    Instant expires;
    uint64_t handled_in_term = 0;          ///< Passed on, or applied to a proposal.
    std::optional<topology::Reply> reply;  ///< Due once that proposal commits.
  };

  std::deque<Pending> pending_;
  uint64_t last_serial_;
};

}  // namespace picket::sentinel
