#include "sentinel/core/pending_requests.hpp"

#include <algorithm>

namespace picket::sentinel {

using namespace topology;

constexpr Duration kRequestLifetime = 2s;

void PendingRequests::add(Origin origin, const Call& call, bool leading, Instant now) {
  const auto copy = std::ranges::find_if(pending_, [&](const Pending& other) {
    return other.origin == origin && other.call.id == call.id;
  });
  if (copy != pending_.end()) {
    copy->expires = now + kRequestLifetime;
    // What was passed on may have been lost.
    if (!leading) copy->handled_in_term = 0;
  } else if (pending_.size() < kMaxPending) {
    pending_.push_back({std::move(origin), call, ++last_serial_, now + kRequestLifetime});
  }
}

void PendingRequests::expire(Instant now) {
  std::erase_if(pending_, [&](const Pending& pending) { return now > pending.expires; });
}

void PendingRequests::apply_all(uint64_t term,
                                FunctionRef<std::optional<Reply>(const Request&)> apply) {
  for (Pending& pending : pending_) {
    pending.reply = apply(pending.call.request);
    if (!pending.reply) return;
    pending.handled_in_term = term;
  }
}

std::vector<PendingRequests::Answered> PendingRequests::take_applied(uint64_t term) {
  std::vector<Answered> answered;
  std::erase_if(pending_, [&](const Pending& pending) {
    if (!pending.reply || pending.handled_in_term != term) return false;
    answered.push_back({pending.origin,
                        {pending.call.id, *pending.reply},
                        std::holds_alternative<Configure>(pending.call.request)});
    return true;
  });
  return answered;
}

std::vector<Call> PendingRequests::pass_on(uint64_t term) {
  std::erase_if(pending_, [](const Pending& pending) { return !pending.origin.follower.empty(); });
  std::vector<Call> calls;
  for (Pending& pending : pending_) {
    if (std::exchange(pending.handled_in_term, term) == term) continue;
    pending.reply.reset();
    calls.push_back({pending.serial, pending.call.request});
  }
  return calls;
}

std::optional<PendingRequests::Answered> PendingRequests::take_passed_on(
    const Answer& from_leader) {
  const auto pending = std::ranges::find(pending_, from_leader.id, &Pending::serial);
  if (pending == pending_.end()) return std::nullopt;
  Answered answered{pending->origin, {pending->call.id, from_leader.reply}};
  pending_.erase(pending);
  return answered;
}

}  // namespace picket::sentinel
