#include "sentinel/core/sentinel.hpp"

#include <algorithm>

#include "common/base/log.hpp"
#include "sentinel/planner/promotion.hpp"

namespace picket::sentinel {

using namespace topology;

namespace {

constexpr Duration kRequestLifetime = 2s;
constexpr uint64_t kRoundsBeforeComplaint = 12;
/// After a forced quorum, terms and versions must pass any that the lost sentinels could have used.
constexpr uint64_t kRecoveryLeap = 1'000'000;

/// Elections take four to six beats, so they end before a node is found silent.
Duration beat_for(Duration down_after) {
  return std::clamp<Duration>(down_after / 10, 10ms, 200ms);
}

/// A round pings every node and proxy; every second one also gossips.
Duration round_for(Duration down_after) { return std::clamp<Duration>(down_after / 5, 1ms, 250ms); }

}  // namespace

Sentinel::Sentinel(Config config, SentinelState state, uint64_t seed, Instant now)
    : config_(std::move(config)),
      random_(seed),
      consensus_(std::move(state), beat_for(down_after()), random_.next(), now),
      detector_(consensus_.id(), config_.limits),
      planner_(config_.hand_over_timeout),
      // An answer that was meant for an earlier run must not match a request of this one.
      last_serial_(random_.next()),
      next_tick_(now),
      next_round_(now) {
  learn_own_address(config_.addresses.peer);
}

View Sentinel::view(Instant now) const {
  return {detector_, roster_, consensus_.id(), own_addresses_, config_.peers, now};
}

std::string Sentinel::cluster_id() const {
  return consensus_.latest() ? consensus_.latest()->cluster_id : "";
}

void Sentinel::notice_pause(Instant now) {
  if (now - next_tick_ < std::max<Duration>(down_after() / 4, 20ms)) return;
  log::info("This process stood still for {} ms; restarting its timers",
            to_millis(now - next_tick_));
  consensus_.restart_timers(now);
  detector_.restart_timers(now);
  roster_.restart_timers(now);
  // Others may have hung up on this process meanwhile. A dead one will refuse the next attempt too.
  trust_refusals_from_ = now + round_for(down_after());
  next_tick_ = now;
}

Sentinel::Effects Sentinel::tick(Instant now) {
  notice_pause(now);
  consensus_.tick(now);
  if (now >= next_round_) {
    const Duration round = round_for(down_after());
    next_round_ = now + round;
    std::set<Address> addresses;
    for (const auto& [id, target] : detector_.targets()) addresses.insert(target.address);
    for (const Address& address : addresses) out_.sends.push_back({address, Ping{}});
    if (rounds_++ % 2 == 0) gossip();
    if (rounds_ == kRoundsBeforeComplaint && !published_)
      log::warning("This sentinel is not in service yet: {}", explain_wait());
    for (const std::string& id : roster_.expire(now, down_after() + 2 * round))
      describe_sentinel(id, true);
    std::erase_if(pending_, [&](const Pending& pending) { return now > pending.expires; });
    must_plan_ = true;
  }
  return settle(now);
}

Sentinel::Effects Sentinel::on_saved(Instant now) {
  notice_pause(now);
  consensus_.on_saved(now);
  return settle(now);
}

Sentinel::Effects Sentinel::on_report(const Address& from, const Report& report, Instant now) {
  notice_pause(now);
  must_plan_ |= detector_.on_report(from, report, now);
  return settle(now);
}

Sentinel::Effects Sentinel::on_connected(const Address& address, Instant now) {
  notice_pause(now);
  if (sentinel_addresses().contains(address)) {
    gossip_to(address);
  } else {
    out_.sends.push_back({address, Ping{}});
  }
  return settle(now);
}

Sentinel::Effects Sentinel::on_refused(const Address& address, Instant now) {
  notice_pause(now);
  if (now >= trust_refusals_from_) {
    detector_.on_refused(address);
    for (const std::string& id : roster_.on_refused(address)) {
      consensus_.on_peer_lost(id, now);
      detector_.on_votes(id, {}, now);
      describe_sentinel(id, true);
    }
  }
  return settle(now);
}

Sentinel::Effects Sentinel::set_limits(Detector::Limits limits, Duration hand_over_timeout,
                                       Instant now) {
  config_.limits = limits;
  detector_.set_limits(limits);
  detector_.restart_timers(now);
  consensus_.set_beat(beat_for(limits.down_after));
  planner_.set_hand_over_timeout(hand_over_timeout);
  next_round_ = now;
  return tick(now);
}

Sentinel::Effects Sentinel::on_call(CallerId caller, const Call& call, Instant now) {
  notice_pause(now);
  if (std::holds_alternative<Inspect>(call.request)) {
    out_.answers.push_back({caller, {call.id, {.topology = published_, .health = health(now)}}});
  } else {
    enqueue({.caller = caller, .call = call}, now);
  }
  return settle(now);
}

/// Runs after every event, so that nothing waits for a timer.
Sentinel::Effects Sentinel::settle(Instant now) {
  try_founding(now);
  follow_commit(now);
  judge(now);
  if (consensus_.can_propose()) lead(now);
  if (!consensus_.is_leader()) pass_on_requests();
  if (!consensus_.leader().empty() && consensus_.leader() != known_leader_) {
    known_leader_ = consensus_.leader();
    log::info("Sentinel {}{} leads in term {}", known_leader_,
              consensus_.is_leader() ? " (this one)" : "", consensus_.term());
  }
  for (Consensus::Outgoing& outgoing : consensus_.take_messages())
    send_to_peer(outgoing.to, std::move(outgoing.body));
  out_.save = consensus_.take_save();
  next_tick_ =
      std::max(now, std::min({next_round_, consensus_.next_tick(), detector_.next_tick()}));
  return std::exchange(out_, {});
}

void Sentinel::try_founding(Instant now) {
  if (consensus_.latest() || config_.shards.empty() || config_.peers.empty()) return;
  if (own_addresses_.peer != config_.peers.front()) return;
  Topology first{.slots_version = 1, .voters = {{consensus_.id(), own_addresses_}}};
  for (const Address& address : std::span(config_.peers).subspan(1)) {
    const std::string id = roster_.id_at(address);
    if (id.empty() || !roster_.find(id)->blank || first.voter(id)) return;
    first.voters.push_back({id, roster_.find(id)->addresses});
  }
  first.cluster_id = random_.id();
  first.shards = spread_over(config_.shards);
  log::info("Founding cluster {}", first.cluster_id);
  consensus_.found(std::move(first), now);
}

void Sentinel::follow_commit(Instant now) {
  if (consensus_.committed() == published_) return;
  if (published_) describe_commit(*published_, *consensus_.committed(), out_.events);
  out_.publish = published_ = consensus_.committed();
  for (const Address& address : detector_.watch(published_, now)) {
    out_.redial.push_back(address);
    out_.sends.push_back({address, Ping{}});
  }
  must_plan_ = true;
}

void Sentinel::judge(Instant now) {
  bool votes_changed = false;
  for (const Detector::Change& change : detector_.judge(now)) {
    describe_verdict(*published_, change, detector_.quorum(), out_.events);
    votes_changed |= !change.agreed;
    must_plan_ = true;
  }
  if (votes_changed) gossip();
}

void Sentinel::lead(Instant now) {
  const auto answer_settled = [&] {
    std::erase_if(pending_, [&](const Pending& pending) {
      if (!pending.reply || pending.handled_in_term != consensus_.term()) return false;
      answer(pending, *pending.reply);
      return true;
    });
  };
  answer_settled();
  if (pending_.empty() && !must_plan_) return;
  must_plan_ = false;

  Topology draft = *published_;
  for (Pending& pending : pending_) {
    if (draft.voters.size() != published_->voters.size()) break;
    pending.reply = apply(draft, pending.call.request, view(now));
    pending.handled_in_term = consensus_.term();
  }
  planner_.plan(draft, view(now));
  plan_voters(draft, *published_, view(now));
  if (draft == *published_) return answer_settled();
  INVARIANT(validate(draft).ok());
  consensus_.propose(std::move(draft), now);
}

void Sentinel::enqueue(Pending pending, Instant now) {
  const auto copy = std::ranges::find_if(pending_, [&](const Pending& other) {
    return other.caller == pending.caller && other.follower == pending.follower &&
           other.call.id == pending.call.id;
  });
  if (copy != pending_.end()) {
    copy->expires = now + kRequestLifetime;
    // What was passed on may have been lost.
    if (!consensus_.is_leader()) copy->handled_in_term = 0;
  } else if (pending_.size() < kMaxPending) {
    pending.serial = ++last_serial_;
    pending.expires = now + kRequestLifetime;
    pending_.push_back(std::move(pending));
  }
}

void Sentinel::answer(const Pending& pending, Reply reply) {
  if (reply.outcome == Outcome::Unanswered) return;
  if (!reply.topology) reply.topology = published_;
  Answer answer{pending.call.id, std::move(reply)};
  if (pending.follower.empty()) {
    out_.answers.push_back({pending.caller, std::move(answer)});
  } else {
    send_to_peer(pending.follower, std::move(answer));
  }
}

void Sentinel::pass_on_requests() {
  if (consensus_.leader().empty()) return;
  std::erase_if(pending_, [](const Pending& pending) { return !pending.follower.empty(); });
  for (Pending& pending : pending_) {
    if (std::exchange(pending.handled_in_term, consensus_.term()) == consensus_.term()) continue;
    pending.reply.reset();
    send_to_peer(consensus_.leader(), Call{pending.serial, pending.call.request});
  }
}

Health Sentinel::health(Instant now) const {
  Health health{consensus_.id(), consensus_.leader()};
  if (!published_) return health;
  for (const auto& [id, target] : detector_.targets()) {
    health.processes.push_back({id, target.up(), target.agreed_down, now - target.last_answer,
                                target.report.value_or(Report{})});
  }
  for (const Voter& voter : published_->voters) {
    const Roster::Peer* peer = roster_.find(voter.id);
    const bool up = voter.id == consensus_.id() || roster_.is_up(voter.id);
    health.processes.push_back({voter.id, up, false, peer ? now - peer->heard : Duration{}});
  }
  for (const Shard& shard : published_->shards) {
    if (!needs_primary(*published_, shard, view(now))) continue;
    const auto chosen = choose_primary(*published_, shard, view(now));
    health.problems.push_back(
        {shard.name, chosen ? "waiting for the sentinels to promote a node" : chosen.message()});
  }
  return health;
}

SentinelState force_new_quorum(SentinelState state, const std::vector<TopologyPtr>& recalled) {
  INVARIANT(state.document);
  TopologyPtr latest = state.document;
  for (const TopologyPtr& other : recalled) {
    if (other->cluster_id == latest->cluster_id &&
        Stamp{other->term, other->version} > Stamp{latest->term, latest->version})
      latest = other;
  }
  Topology document = *latest;
  const Voter* self = state.document->voter(state.id);
  document.voters = {self ? *self : Voter{state.id}};
  document.version += kRecoveryLeap;
  document.term = state.term = std::max(state.term, document.term) + kRecoveryLeap;
  state.voted_for = state.id;
  state.document = std::make_shared<const Topology>(std::move(document));
  return state;
}

}  // namespace picket::sentinel
