#include "node/txn/attempt.hpp"

#include <algorithm>

#include "common/resp/merge.hpp"

namespace picket::node::txn {

Attempt::Attempt(Station& station, Participant& own, Fiber& fiber, Terms terms)
    : station_(station), own_(own), fiber_(fiber), terms_(std::move(terms)) {}

/// No gate is needed: this home has written no decision, and now nobody ever will.
Attempt::~Attempt() {
  for (const auto& [shard, member] : members_) {
    if (!is_committed_ && !member.has_left) station_.post.send(member.channel, Abort{id()});
  }
}

Result<std::vector<Outcome>> Attempt::run(std::vector<Errand> errands) {
  std::map<ShardIndex, Step> steps;
  for (Errand& errand : errands) {
    bytes_ += weight_of(errand.operation);
    steps[errand.shard].operations.push_back(std::move(errand.operation));
  }
  TRY(check_limits());
  for (auto& [shard, step] : steps) {
    step.is_first = !members_.contains(shard);
    if (step.is_first && station_.post.reach(layout_->name(shard)) == kNoChannel) {
      return end({Setback::Unavailable, {}, layout_->name(shard)});
    }
  }
  for (auto& [shard, step] : steps) {
    Member& member = members_[shard];
    if (step.is_first) member.channel = station_.post.reach(layout_->name(shard));
    member.is_awaited = true;
    member.outcomes.resize(step.operations.size());
    ++awaited_;
    station_.post.send(member.channel,
                       Step{id(), step.is_first, terms_.age, terms_.clock, layout_->slots_version(),
                            terms_.patience, terms_.is_exclusive, std::move(step.operations)});
  }
  TRY(wait());

  std::vector<Outcome> outcomes(errands.size());
  for (size_t i = errands.size(); i-- > 0;) {
    std::vector<Outcome>& of_shard = members_[errands[i].shard].outcomes;
    outcomes[i] = std::move(of_shard.back());
    of_shard.pop_back();
    bytes_ += weight_of(outcomes[i]);
  }
  TRY(check_limits());
  return outcomes;
}

Result<Outcome> Attempt::run(Errand errand) {
  std::vector<Errand> one;
  one.push_back(std::move(errand));
  return std::move(TRY(run(std::move(one))).front());
}

Status Attempt::yield() {
  has_yielded_ = true;
  if (!has_ended()) fiber_.suspend();
  has_yielded_ = false;
  return wait();
}

Status Attempt::wait() {
  while (!can_go_on()) fiber_.suspend();
  return has_ended() ? end({}) : Status{};
}

Status Attempt::check_limits() {
  const Settings& settings = station_.engine.settings();
  size_t keys = 0;
  for (const auto& [shard, member] : members_) keys += member.locked_keys;
  if (keys > settings.transaction_max_keys) {
    return refuse("ERR the transaction across shards has more keys than transaction-max-keys");
  }
  if (bytes_ > settings.transaction_max_bytes) return refuse(too_many_bytes().message());
  return has_ended() ? end({}) : Status{};
}

/// One that has only read votes too: that shows that it held its locks until all were taken.
Status Attempt::collect_votes() {
  if (has_ended()) return end({});
  if (members_.contains(layout_->self()) && !own_.pin(id())) return end({Setback::Wounded});
  for (auto& [shard, member] : members_) {
    if (shard == layout_->self()) continue;
    member.is_awaited = true;
    ++awaited_;
    station_.post.send(member.channel, Prepare{id()});
  }
  votes_due_ = station_.now() + 2 * terms_.patience;
  return wait();
}

Error Attempt::end(Ending ending) {
  if (!has_ended()) ending_ = std::move(ending);
  return fail(ending_.error.empty() ? "ERR the transaction starts again" : ending_.error);
}

Attempt::Member* Attempt::take_answer(ChannelId from) {
  for (auto& [shard, member] : members_) {
    if (member.channel != from || !std::exchange(member.is_awaited, false)) continue;
    --awaited_;
    return &member;
  }
  return nullptr;
}

void Attempt::on(ChannelId from, Stepped stepped) {
  Member* member = take_answer(from);
  if (member == nullptr) return;
  if (stepped.outcomes.size() != member->outcomes.size()) {
    return void(refuse(resp::mismatched_replies().message()));
  }
  member->outcomes = std::move(stepped.outcomes);
  member->locked_keys = stepped.locked_keys;
  latest_clock_ = std::max(latest_clock_, stepped.clock);
}

void Attempt::on(ChannelId from, const Vote& vote) {
  Member* member = take_answer(from);
  if (member == nullptr) return;
  member->is_prepared = vote.is_prepared;
  member->has_left = !vote.is_prepared;
}

void Attempt::on(ChannelId /*from*/, const Quit& quit) {
  latest_clock_ = std::max(latest_clock_, quit.clock);
  const bool is_known = quit.setback > Setback::None && quit.setback <= Setback::Refused;
  (void)end({is_known ? quit.setback : Setback::Unavailable, quit.error});
}

void Attempt::on_closed(ChannelId channel) {
  for (const auto& [shard, member] : members_) {
    if (member.channel == channel && !member.has_left && !member.is_prepared)
      (void)end({Setback::Unavailable, {}, layout_->name(shard)});
  }
}

void Attempt::check_votes(Instant now) {
  for (const auto& [shard, member] : members_) {
    if (now > votes_due_ && member.is_awaited)
      (void)end({Setback::Unavailable, {}, layout_->name(shard)});
  }
}

bool Attempt::has_met_silence() const {
  return std::ranges::any_of(members_, [this](const auto& entry) {
    return layout_->name(entry.first) == ending_.silent_shard;
  });
}

bool Attempt::changes_anything() const {
  return own_.changes_anything(id()) ||
         std::ranges::any_of(members_, [](const auto& entry) { return entry.second.is_prepared; });
}

void Attempt::commit(Decisions& decisions) {
  INVARIANT(!has_ended() && awaited_ == 0);
  is_committed_ = true;
  own_.keep(id());
  std::vector<std::string> prepared;
  for (const auto& [shard, member] : members_) {
    if (member.is_prepared) prepared.push_back(layout_->name(shard));
  }
  if (!prepared.empty()) decisions.commit(id(), std::move(prepared));
  // The reply shows that the home was still the primary, and so that its own locks held.
  station_.engine.keyspace().depend_on(Keyspace::kEverything);
}

}  // namespace picket::node::txn
