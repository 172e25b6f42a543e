#include "sentinel/core/sentinel.hpp"

#include <algorithm>
#include <span>

#include "common/base/log.hpp"
#include "sentinel/planner/features.hpp"
#include "sentinel/planner/planner.hpp"
#include "sentinel/planner/promotion.hpp"

namespace picket::sentinel {

using namespace topology;

namespace {

constexpr uint64_t kRoundsBeforeComplaint = 12;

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
      succession_(config_.hand_over_timeout),
      requests_(random_.next()),
      next_tick_(now),
      next_round_(now) {
  learn_own_address(config_.addresses.peer);
}

View Sentinel::view(Instant now) const {
  return {detector_,     roster_,       consensus_.id(), own_addresses_,
          config_.peers, config_.offer, config_.policy,  now};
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
    for (const auto& [address, ids] : detector_.places()) out_.sends.push_back({address, Ping{}});
    if (rounds_++ % 2 == 0) gossip();
    if (rounds_ == kRoundsBeforeComplaint && !published_)
      log::warning("This sentinel is not in service yet: {}", explain_wait());
    for (const std::string& id : roster_.expire(now, down_after() + 2 * round))
      describe_sentinel(id, true);
    requests_.expire(now);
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
  succession_.set_hand_over_timeout(hand_over_timeout);
  next_round_ = now;
  return tick(now);
}

Sentinel::Effects Sentinel::on_adopted(const Adoption& adoption, Instant now) {
  notice_pause(now);
  if (std::exchange(adoption_, adoption) != adoption) gossip();
  return settle(now);
}

Sentinel::Effects Sentinel::on_call(CallerId caller, const Call& call, Instant now) {
  notice_pause(now);
  if (std::holds_alternative<Inspect>(call.request)) {
    out_.answers.push_back({caller, {call.id, {.topology = published_, .health = health(now)}}});
  } else {
    requests_.add({.caller = caller}, call, consensus_.is_leader(), now);
  }
  return settle(now);
}

/// Runs after every event, so that nothing waits for a timer.
Sentinel::Effects Sentinel::settle(Instant now) {
  try_founding(now);
  follow_commit(now);
  judge(now);
  if (consensus_.can_propose()) lead(now);
  roll_out(now);
  if (!consensus_.is_leader() && !consensus_.leader().empty()) {
    for (Call& call : requests_.pass_on(consensus_.term()))
      send_to_peer(consensus_.leader(), std::move(call));
  }
  if (!consensus_.leader().empty() && consensus_.leader() != known_leader_) {
    known_leader_ = consensus_.leader();
    log::info("Sentinel {}{} leads in term {}", known_leader_,
              consensus_.is_leader() ? " (this one)" : "", consensus_.term());
  }
  for (Consensus::Outgoing& outgoing : consensus_.take_messages())
    send_to_peer(outgoing.to, std::move(outgoing.body));
  out_.save = consensus_.take_save();
  next_tick_ = std::max(now, std::min({next_round_, consensus_.next_tick(), detector_.next_tick(),
                                       rollouts_.next_tick()}));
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
  first.feature_level = founding_level(first, view(now));
  first.configuration.founded_with_users = first.feature_level >= FeatureLevel::Administration;
  log::info("Founding cluster {}", first.cluster_id);
  consensus_.found(std::move(first), now);
}

void Sentinel::follow_commit(Instant now) {
  if (consensus_.committed() == published_) return;
  if (published_) {
    out_.patch = diff(*published_, *consensus_.committed());
    describe_commit(*published_, *consensus_.committed(), *out_.patch, out_.events);
  }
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
  const auto answer_applied = [&] {
    for (auto& answered : requests_.take_applied(consensus_.term())) {
      if (answered.configures && answered.answer.reply.outcome == Outcome::Done) {
        rollouts_.add(std::move(answered), published_->configuration.version, now);
      } else {
        answer(std::move(answered));
      }
    }
  };
  answer_applied();
  if (requests_.empty() && !must_plan_) return;
  must_plan_ = false;

  Topology draft = *published_;
  requests_.apply_all(consensus_.term(), [&](const Request& request) -> std::optional<Reply> {
    // A proposal changes one voter at most.
    if (draft.voters.size() != published_->voters.size()) return std::nullopt;
    return apply(draft, request, view(now));
  });
  plan(draft, *published_, succession_, view(now));
  if (draft == *published_) return answer_applied();
  INVARIANT(validate(draft).ok());
  consensus_.propose(std::move(draft), now);
}

void Sentinel::roll_out(Instant now) {
  if (!published_) return;
  Rollouts::Progress progress = rollouts_.step(*published_, adoption_, view(now));
  for (const Address& address : progress.to_ping) out_.sends.push_back({address, Ping{}});
  for (PendingRequests::Answered& answered : progress.finished) answer(std::move(answered));
}

void Sentinel::answer(PendingRequests::Answered answered) {
  auto& [origin, answer, configures] = answered;
  if (answer.reply.outcome == Outcome::Unanswered) return;
  if (!answer.reply.topology) answer.reply.topology = published_;
  if (origin.follower.empty()) {
    out_.answers.push_back({origin.caller, std::move(answer)});
  } else {
    send_to_peer(origin.follower, std::move(answer));
  }
}

Health Sentinel::health(Instant now) const {
  Health health{consensus_.id(), consensus_.leader()};
  health.supports = config_.offer.supports;
  if (!published_) return health;
  for (const auto& [id, target] : detector_.targets()) {
    health.processes.push_back({id, target.up(), target.agreed_down, now - target.last_answer,
                                target.report.value_or(Report{})});
  }
  for (const Voter& voter : published_->voters) {
    const Roster::Peer* peer = roster_.find(voter.id);
    const bool up = voter.id == consensus_.id() || roster_.is_up(voter.id);
    Report report;
    if (voter.id == consensus_.id()) report = {.zone = config_.zone, .adoption = adoption_};
    if (peer) report = {.zone = peer->zone, .adoption = peer->adoption};
    health.processes.push_back(
        {voter.id, up, false, peer ? now - peer->heard : Duration{}, std::move(report)});
  }
  for (const Shard& shard : published_->shards) {
    if (!needs_primary(*published_, shard, view(now))) continue;
    const auto chosen = choose_primary(*published_, shard, view(now));
    health.problems.push_back(
        {shard.name, chosen ? "waiting for the sentinels to promote a node" : chosen.message()});
  }
  health.holding_back = holding_back(*published_, view(now));
  for (const auto& [id, peer] : roster_.peers()) {
    if (peer.offer.supports < published_->feature_level && now - peer.heard < 2 * down_after())
      health.refused.push_back(
          refusal_of("sentinel", peer.addresses, peer.offer.supports, *published_));
  }
  return health;
}

}  // namespace picket::sentinel
