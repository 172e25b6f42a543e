#include "sentinel/consensus/consensus.hpp"

#include <algorithm>

namespace picket::sentinel {

using namespace topology;

namespace {

/// A follower waits this many silent beats, and up to half as many again, before a pre-vote.
constexpr int kBeatsOfPatience = 4;
/// A leader steps down after this many beats without a quorum.
constexpr int kBeatsAlone = 10;
/// Each election without a winner doubles the patience, in case disks are slow, this many times.
constexpr int kMaxDoublings = 4;
constexpr Duration kLongestBeat = 1s;

Stamp stamp_of(const TopologyPtr& document) {
  return document ? Stamp{document->term, document->version} : Stamp{};
}

}  // namespace

Consensus::Consensus(SentinelState state, Duration beat, uint64_t seed, Instant now)
    : state_(std::move(state)), saved_(state_), beat_(beat), random_(seed) {
  wake_at_ = now + up_to(beat_);
}

template <class Predicate>
bool Consensus::majority(Predicate agrees) const {
  const std::vector<Voter>& voters = state_.document->voters;
  return 2 * static_cast<size_t>(std::ranges::count_if(voters, agrees, &Voter::id)) > voters.size();
}

Duration Consensus::up_to(Duration limit) { return Duration(random_.below(limit.count())); }

void Consensus::found(Topology document, Instant now) {
  INVARIANT(!state_.document);
  document.version = 1;
  state_.document = std::make_shared<const Topology>(std::move(document));
  start_pre_vote(now);
}

void Consensus::propose(Topology document, Instant now) {
  INVARIANT(is_leader() && document.voter(id()));
  document.term = state_.term;
  document.version = state_.document->version + 1;
  state_.document = std::make_shared<const Topology>(std::move(document));
  replicate(now);
}

void Consensus::enter_term(uint64_t term) {
  state_.term = term;
  state_.voted_for.clear();
  owes_vote_ = false;
  role_ = Role::Follower;
  leader_.clear();
}

/// Gives a leader or a candidate time to make itself heard.
void Consensus::stand_by(Instant now, Duration beat) {
  const Duration patience = beat * (kBeatsOfPatience << std::min(failed_elections_, kMaxDoublings));
  loyal_until_ = now + patience;
  wake_at_ = loyal_until_ + up_to(patience / 2);
}

void Consensus::receive(const std::string& from, const VoteRequest& request, Instant now) {
  if (request.trial) return answer_pre_vote(from, request, now);
  if (request.term > state_.term) enter_term(request.term);
  const bool free = state_.voted_for.empty() || state_.voted_for == from;
  if (request.term < state_.term || !free || request.document < stamp_of(state_.document)) {
    outbox_.push_back({from, Vote{state_.term, false, false}});
    return;
  }
  state_.voted_for = from;
  role_ = Role::Follower;
  owes_vote_ = true;
  stand_by(now, beat_);
  ++failed_elections_;
  send_owed_vote();
}

void Consensus::answer_pre_vote(const std::string& from, const VoteRequest& request, Instant now) {
  const Stamp mine = stamp_of(state_.document);
  // If two pre-votes cross and both succeed, the real votes are split. So the higher id gives way.
  const bool outranks = role_ == Role::PreCandidate && now - pre_vote_began_ < beat_ / 2 &&
                        request.document == mine && id() < from;
  const bool granted = !is_leader() && now >= loyal_until_ && request.term > state_.term &&
                       request.document >= mine && !outranks;
  if (granted) {
    role_ = Role::Follower;
    wake_at_ = std::max(wake_at_, now + beat_ + up_to(beat_));
  }
  outbox_.push_back({from, Vote{granted ? request.term : state_.term, granted, true}});
}

bool Consensus::vote_is_saved() const {
  return saved_.term == state_.term && saved_.voted_for == state_.voted_for;
}

void Consensus::send_owed_vote() {
  if (!owes_vote_ || !vote_is_saved()) return;
  owes_vote_ = false;
  outbox_.push_back({state_.voted_for, Vote{state_.term, true, false}});
}

void Consensus::receive(const std::string& from, const Vote& vote, Instant now) {
  if (!vote.granted) {
    if (vote.term > state_.term) enter_term(vote.term);
    return;
  }
  const bool awaited = vote.trial ? role_ == Role::PreCandidate && vote.term == state_.term + 1
                                  : role_ == Role::Candidate && vote.term == state_.term;
  if (!awaited) return;
  votes_.insert(from);
  count_votes(now);
}

void Consensus::start_pre_vote(Instant now) {
  leader_.clear();
  role_ = Role::Follower;
  wake_at_ = now + beat_ + up_to(beat_);
  if (!state_.document || !state_.document->voter(id())) return;
  role_ = Role::PreCandidate;
  pre_vote_began_ = now;
  ask_for_votes();
  count_votes(now);
}

void Consensus::ask_for_votes() {
  votes_ = {id()};
  const bool pre_vote = role_ == Role::PreCandidate;
  const VoteRequest request{state_.term + (pre_vote ? 1 : 0), stamp_of(state_.document), pre_vote};
  for (const Voter& voter : state_.document->voters) {
    if (voter.id != id()) outbox_.push_back({voter.id, request});
  }
}

void Consensus::count_votes(Instant now) {
  if (!majority([&](const std::string& voter) { return votes_.contains(voter); })) return;
  if (role_ == Role::PreCandidate) {
    enter_term(state_.term + 1);
    state_.voted_for = id();
    role_ = Role::Candidate;
    stand_by(now, beat_);
    ++failed_elections_;
    ask_for_votes();
  } else if (vote_is_saved()) {
    role_ = Role::Leader;
    leader_ = id();
    failed_elections_ = 0;
    followers_.clear();
    // Until a majority holds the document under this term, an older leader's could still win.
    propose(*state_.document, now);
  }
}

void Consensus::replicate(Instant now) {
  std::erase_if(followers_, [&](const auto& entry) { return !latest()->voter(entry.first); });
  for (const Voter& voter : state_.document->voters) {
    if (voter.id == id()) continue;
    const Progress& progress = followers_.try_emplace(voter.id, Progress{{}, now}).first->second;
    const bool behind = progress.stored != stamp_of(state_.document);
    Replicate heartbeat{.term = state_.term, .committed = stamp_of(committed_), .beat = beat_};
    const bool raised = state_.document->feature_level > FeatureLevel::Initial;
    if (behind) (raised ? heartbeat.raised_document : heartbeat.document) = state_.document;
    outbox_.push_back({voter.id, std::move(heartbeat)});
  }
  wake_at_ = now + beat_;
}

void Consensus::receive(const std::string& from, const Replicate& replicate, Instant now) {
  if (replicate.term > state_.term) enter_term(replicate.term);
  if (replicate.term == state_.term) {
    INVARIANT(!is_leader());
    role_ = Role::Follower;
    leader_ = from;
    failed_elections_ = 0;
    stand_by(now, std::clamp<Duration>(replicate.beat, 1ms, kLongestBeat));
    if (stamp_of(state_.document) == replicate.committed) committed_ = state_.document;
    const TopologyPtr& sent = replicate.document ? replicate.document : replicate.raised_document;
    // This binary would drop whatever a higher level has added to the document.
    if (stamp_of(sent) > stamp_of(state_.document) && sent->feature_level <= kTopFeatureLevel)
      state_.document = sent;
    if (stamp_of(state_.document) == replicate.committed) committed_ = state_.document;
  }
  outbox_.push_back({from, Stored{state_.term, stamp_of(saved_.document)}});
}

void Consensus::receive(const std::string& from, const Stored& stored, Instant now) {
  if (stored.term > state_.term) {
    enter_term(stored.term);
    return stand_by(now, beat_);
  }
  const auto follower = followers_.find(from);
  if (!is_leader() || stored.term < state_.term || follower == followers_.end()) return;
  follower->second = {std::max(follower->second.stored, stored.document), now};
  try_commit(now);
}

void Consensus::try_commit(Instant now) {
  if (committed_ == state_.document) return;
  const auto has_it = [&](const std::string& voter) {
    const Stamp held = voter == id() ? stamp_of(saved_.document) : followers_.at(voter).stored;
    return held == stamp_of(state_.document);
  };
  if (!majority(has_it)) return;
  committed_ = state_.document;
  replicate(now);
}

std::optional<SentinelState> Consensus::take_save() {
  if (saving_ || saved_ == state_) return std::nullopt;
  return saving_ = state_;
}

void Consensus::on_saved(Instant now) {
  INVARIANT(saving_);
  saved_ = *std::exchange(saving_, std::nullopt);
  send_owed_vote();
  if (role_ == Role::Candidate) {
    count_votes(now);
  } else if (is_leader()) {
    try_commit(now);
  } else if (!leader_.empty()) {
    outbox_.push_back({leader_, Stored{state_.term, stamp_of(saved_.document)}});
  }
}

void Consensus::on_peer_lost(const std::string& id, Instant now) {
  const std::string& awaited = leader_.empty() ? state_.voted_for : leader_;
  if (role_ != Role::Follower || id != awaited || now >= loyal_until_) return;
  leader_.clear();
  loyal_until_ = now;
  // Every follower gets here at once. The short delay lets the others notice too.
  wake_at_ = now + beat_ / 50 + up_to(beat_ / 10);
}

void Consensus::restart_timers(Instant now) {
  for (auto& [id, progress] : followers_) progress.heard = now;
  if (!is_leader() && !leader_.empty()) stand_by(now, beat_);
}

Instant Consensus::next_tick() const { return wake_at_; }

void Consensus::tick(Instant now) {
  if (now < wake_at_) return;
  if (!is_leader()) return start_pre_vote(now);
  const auto in_touch = [&](const std::string& voter) {
    return voter == id() || now - followers_.at(voter).heard < kBeatsAlone * beat_;
  };
  majority(in_touch) ? replicate(now) : start_pre_vote(now);
}

}  // namespace picket::sentinel
