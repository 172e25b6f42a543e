#include "node/replication/primary.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "common/base/log.hpp"

namespace picket::node::repl {

using topology::Shard;
using topology::Topology;

namespace {

/// A replica that was cut off has this long to connect again. A dead one costs no more than this.
constexpr Duration kReconnectGrace = 50ms;
constexpr Duration kAskAgain = 500ms;
constexpr Duration kFirstProbation = 250ms;
constexpr Duration kLongestProbation = 30s;
/// For one that was left behind, which cost clients far less.
constexpr Duration kLongestLightProbation = 4s;
/// A distant or busy replica is waited for at least this many of its usual round trips.
constexpr int kRoundTripsOfPatience = 3;
/// A replica that behaves for this long starts afresh.
constexpr Duration kProbationMemory = 60s;
/// A member that says that its disk fails is waited for no longer than this.
constexpr Duration kFailingMemberTimeout = 200ms;
/// Long enough for a compaction to make room, and for a replica to find its own disk full too.
constexpr Duration kDiskPatience = 1s;
/// Each attempt holds up the reads that a node with a failing disk can still serve.
constexpr Duration kYieldAgain = 5s;

}  // namespace

Primary::Primary(Local& local, const Feeds& feeds, const Shard& shard, Offset marker_end)
    : local_(local),
      feeds_(feeds),
      epoch_(shard.epoch),
      marker_end_(marker_end),
      opens_at_(shard.handed_over && !shard.overlapped ? local.now : local.granted_until),
      gate_{.demand = &local.demand} {}

void Primary::step(const Topology& topology, const Shard& shard, bool leaving) {
  if (revision_ != shard.revision) on_revision(shard);
  observe(topology, shard);
  if (!local_.log.failing) {
    yields_at_.reset();
  } else if (!yields_at_) {
    yields_at_ = local_.awake + kDiskPatience;
  }
  // Until then a recruit could be promoted without waiting for the last primary's lease.
  if (local_.now >= opens_at_) recruit(topology);

  std::vector<Member> wanted = wanted_set();
  update_gate(may_be_alone_ || wanted.size() == 1);
  if (!steer_hand_over(topology, shard, leaving)) propose_set(shard, std::move(wanted));
}

/// Every request made at an earlier revision is settled, so the wait set may shrink.
void Primary::on_revision(const Shard& shard) {
  revision_ = shard.revision;
  may_be_alone_ = shard.in_sync.size() == 1;
  gave_up_hand_over_ = false;
  asked_at_.reset();
  if (hand_over_) hand_over_->proposed = false;

  for (auto& [member, awaited] : wait_set_) {
    if (awaited.in_sync != shard.is_in_sync(member)) {
      log::info("replica {} {} the in-sync set", member.id, awaited.in_sync ? "left" : "joined");
    }
    awaited.proposed = false;
  }
  std::erase_if(wait_set_, [&](const auto& entry) {
    return entry.second.in_sync && !shard.is_in_sync(entry.first);
  });
  for (const Member& member : shard.in_sync) {
    if (member == local_.self.member) continue;
    const Awaited fresh{.reconnect_by = local_.awake + local_.options.member_timeout};
    wait_set_.try_emplace(member, fresh).first->second.in_sync = true;
  }
}

void Primary::observe(const Topology& topology, const Shard& shard) {
  for (auto& [member, awaited] : wait_set_) {
    bool healthy = local_.awake < awaited.reconnect_by;
    if (const Feed* feed = feeds_.find(member)) {
      awaited.logged = std::max(awaited.logged, feed->ack.logged);
      awaited.lease_end = std::max(awaited.lease_end, feed->ack.lease_end);
      awaited.disk_failing = feed->ack.disk_failing;
      Duration timeout = local_.options.member_timeout;
      if (awaited.disk_failing && awaited.logged < feed->sent) {
        timeout = std::min(timeout, kFailingMemberTimeout);
      }
      const bool silent = feed->owing_since && local_.awake - *feed->owing_since > timeout;
      if (silent && awaited.healthy) put_on_probation(member, kLongestProbation);
      healthy = feed->phase == Feed::Phase::Streaming && !silent && !feed->differs;
      awaited.reconnect_by = local_.awake + (healthy ? kReconnectGrace : 0s);
    }
    awaited.healthy = healthy && !topology.should_drop(shard, member);
  }
  // A hand-over is given up if a member is unhealthy, so it gets the full timeout.
  if (!hand_over_ && !shard.successor) leave_stragglers_behind(topology);
  std::erase_if(wait_set_, [](const auto& entry) {
    const Awaited& awaited = entry.second;
    return !awaited.healthy && !awaited.in_sync && !awaited.proposed;
  });
}

void Primary::leave_stragglers_behind(const Topology& topology) {
  for (auto& [member, awaited] : wait_set_) {
    const Feed* feed = feeds_.find(member);
    const bool was_left_behind = std::exchange(awaited.left_behind, false);
    if (!awaited.healthy || feed == nullptr || !feed->owing_since ||
        !can_do_without(topology, member)) {
      awaited.outrun_since.reset();
      continue;
    }
    if (!awaited.outrun_since) awaited.outrun_since = local_.awake;
    const Duration silence = local_.awake - std::max(*awaited.outrun_since, *feed->owing_since);
    const Duration patience =
        std::max(local_.options.replica_patience, kRoundTripsOfPatience * feed->round_trip);
    const bool holds_clients_up =
        awaited.logged < local_.end() || awaited.lease_end < local_.demand.wanted_until();
    if (silence < patience || !holds_clients_up || !local_.options.gated) continue;
    if (!was_left_behind) put_on_probation(member, kLongestLightProbation);
    awaited.left_behind = true;
    awaited.healthy = false;
  }
}

/// Whether the in-sync members that are ahead of this one keep all that the set promises with it: a
/// successor, a second zone, and enough replicas to take writes.
bool Primary::can_do_without(const Topology& topology, const Member& member) const {
  const Awaited& straggler = wait_set_.at(member);
  const topology::NodeRecord* record = topology.node(member.id);
  const topology::NodeRecord* own = topology.node(local_.self.member.id);
  if (wait_set_.size() < 2 || record == nullptr || own == nullptr) return false;
  std::set<std::string_view> zones{own->zone};
  size_t replicas = 0;
  bool has_heir = record->priority == 0;
  for (const auto& [other, awaited] : wait_set_) {
    const bool is_ahead =
        awaited.logged > straggler.logged ||
        (awaited.logged == straggler.logged && awaited.lease_end > straggler.lease_end);
    if (!is_ahead || !awaited.in_sync || !awaited.healthy || awaited.disk_failing) continue;
    const topology::NodeRecord& node = *topology.node(other.id);
    ++replicas;
    has_heir |= node.priority > 0;
    zones.insert(node.zone);
  }
  zones.erase("");
  const bool keeps_zones = record->zone.empty() || zones.contains(record->zone) || zones.size() > 1;
  return replicas >= std::max<size_t>(local_.options.min_replicas, 1) && has_heir && keeps_zones;
}

void Primary::put_on_probation(const Member& member, Duration longest) {
  log::warning("replica {} has stopped acknowledging", member.id);
  std::erase_if(probations_, [this](const auto& entry) {
    return local_.awake > entry.second.ends + kProbationMemory;
  });
  Probation& probation = probations_[member.id];
  probation.length = probation.incarnation == member.incarnation
                         ? std::min(2 * probation.length, longest)
                         : kFirstProbation;
  probation.incarnation = member.incarnation;
  probation.ends = local_.awake + probation.length;
}

void Primary::recruit(const Topology& topology) {
  for (const auto& [connection, feed] : feeds_.all()) {
    if (feed.phase != Feed::Phase::Streaming || !feed.keeping_up || feed.differs) continue;
    const Member& member = feed.hello->member;
    if (waits_for(member.id) || !topology.is_current(member)) continue;
    if (topology.node(member.id)->leaving) continue;
    if (local_.awake - feed.chase_began > local_.options.member_timeout / 2) continue;
    // It was keeping up until it fell silent.
    if (feed.owing_since && local_.awake - *feed.owing_since > local_.options.replica_patience)
      continue;
    const auto probation = probations_.find(member.id);
    if (probation != probations_.end() && probation->second.incarnation == member.incarnation &&
        local_.awake < probation->second.ends) {
      continue;
    }
    wait_set_[member] = {feed.ack.logged, feed.ack.lease_end, local_.awake + kReconnectGrace};
  }
}

std::vector<Member> Primary::wanted_set() const {
  std::vector<Member> wanted{local_.self.member};
  for (const auto& [member, awaited] : wait_set_) {
    const bool has_all_released = awaited.logged >= std::max(gate_.released, marker_end_);
    if (awaited.healthy && (awaited.in_sync || has_all_released)) wanted.push_back(member);
  }
  return wanted;
}

void Primary::update_gate(bool alone) {
  Offset everywhere = local_.logged();
  if (alone && local_.log.enabled && local_.options.gated) {
    everywhere = local_.log.synced;
    const Offset written = local_.log.written;
    if (std::exchange(sync_requested_, written) != written) local_.host.sync_log();
  }
  Instant lease_end = hand_over_ ? hand_over_->stopped_serving : Instant::max();
  for (const auto& [member, awaited] : wait_set_) {
    everywhere = std::min(everywhere, awaited.logged);
    lease_end = std::min(lease_end, awaited.lease_end);
  }
  gate_.released = std::max(gate_.released, everywhere);
  const bool established = local_.now >= opens_at_ && gate_.released >= marker_end_;
  gate_.valid_until = established ? lease_end : Instant::min();
}

void Primary::propose_set(const Shard& shard, std::vector<Member> wanted) {
  // Asking for the set as it is still raises the revision, which settles earlier requests.
  const bool must_settle = asked_at_ || gave_up_hand_over_;
  if (!must_settle && std::ranges::is_permutation(wanted, shard.in_sync)) return;
  if (wanted.size() == 1) {
    // From the commit on, this disk is the only copy that a recovery would look at.
    const bool on_disk = local_.log.synced >= std::max(gate_.released, marker_end_);
    if (local_.log.enabled && local_.options.gated && !on_disk) return;
    may_be_alone_ = true;
  }
  for (auto& [member, awaited] : wait_set_) {
    if (std::ranges::count(wanted, member) != 0) awaited.proposed = true;
  }
  ask(topology::SetInSync{shard.name, shard.revision, local_.self.member, wanted}, wanted);
}

const Member* Primary::wanted_successor(const Topology& topology, const Shard& shard,
                                        bool leaving) const {
  // A disk that has no room for the epoch's marker keeps the gate shut for good.
  const bool established =
      local_.log.failing ? local_.now >= opens_at_ : gate_.valid_until != Instant::min();
  if (gave_up_hand_over_ || !established) return nullptr;
  if (shard.successor) return &*shard.successor;
  if (leaving) return best_successor(topology, shard);
  if (!yields_at_ || local_.awake < *yields_at_) return nullptr;
  // Only to a node that takes writes, so the role rests where it is while every disk is full.
  const Member* best = best_successor(topology, shard);
  return best != nullptr && !wait_set_.at(*best).disk_failing ? best : nullptr;
}

bool Primary::may_step_down() const {
  // Before an overlap, it is enough that the whole wait set has shown itself to be alive.
  if (!holds_commands()) return gate_.passed(hand_over_->began);
  const Ticket last{local_.end(), hand_over_->stopped_serving};
  if (!local_.log.failing) return gate_.passed(last);
  // What its own log cannot take was never released, and is for the successor to answer.
  return std::ranges::all_of(wait_set_, [&](const auto& entry) {
    return Gate{entry.second.logged, entry.second.lease_end, 0, gate_.demand}.passed(last);
  });
}

void Primary::begin_hand_over(const Topology& topology, const Member& successor) {
  log::info("handing over to {}{}", successor.id,
            local_.log.failing ? ", as the disk here is failing" : "");
  // Serving on through the commit is as safe as any failover, provided that the gate is at work.
  const bool overlaps = topology.feature_level >= topology::FeatureLevel::Administration &&
                        local_.options.gated && !local_.log.failing;
  hand_over_ = HandOver{successor,
                        {local_.end(), local_.now},
                        overlaps ? Instant::max() : local_.now,
                        local_.awake + local_.options.member_timeout};
}

bool Primary::steer_hand_over(const Topology& topology, const Shard& shard, bool leaving) {
  if (!hand_over_) {
    const Member* successor = wanted_successor(topology, shard, leaving);
    if (successor == nullptr) return false;
    begin_hand_over(topology, *successor);
  }
  const auto successor = wait_set_.find(hand_over_->successor);
  const bool all_healthy = std::ranges::all_of(wait_set_, [](auto& m) { return m.second.healthy; });
  if (yielding_) {
    hand_over_->stopped_serving = std::min(hand_over_->stopped_serving, local_.now);
    drained_ = !all_healthy || may_step_down();
    return true;
  }
  if (successor == wait_set_.end() || !successor->second.in_sync || !all_healthy ||
      local_.awake > hand_over_->deadline) {
    if (!gave_up_hand_over_)
      log::warning("giving up the hand-over to {}", hand_over_->successor.id);
    gave_up_hand_over_ = true;
    if (yields_at_) yields_at_ = local_.awake + kYieldAgain;
    // A successor that the request still reaches would not wait for this node's lease.
    if (!hand_over_->proposed) hand_over_.reset();
    return false;
  }
  if (may_step_down()) {
    hand_over_->proposed = true;
    ask(topology::HandOver{shard.name, shard.revision, local_.self.member, hand_over_->successor,
                           !holds_commands()},
        {hand_over_->successor});
  }
  return true;
}

void Primary::ask(topology::Request request, std::vector<Member> subject) {
  if (asked_at_ && subject == asked_about_ && local_.awake < *asked_at_ + kAskAgain) return;
  asked_at_ = local_.awake;
  asked_about_ = std::move(subject);
  local_.host.ask_sentinels(std::move(request));
}

bool Primary::waits_for(std::string_view node_id) const {
  return std::ranges::any_of(wait_set_, [&](auto& entry) { return entry.first.id == node_id; });
}

const Member* Primary::best_successor(const Topology& topology, const Shard& shard) const {
  const topology::NodeRecord* best = nullptr;
  const auto rank = [&](const topology::NodeRecord& node) {
    return std::tuple{wait_set_.at(node.member).disk_failing, node.priority,
                      !topology.is_in_preferred_zone(node)};
  };
  for (const auto& [member, awaited] : wait_set_) {
    if (!awaited.in_sync || !awaited.healthy || topology.should_drop(shard, member)) continue;
    const topology::NodeRecord* node = topology.node(member.id);
    if (node->priority != 0 && (best == nullptr || rank(*node) < rank(*best))) best = node;
  }
  return best != nullptr ? &best->member : nullptr;
}

}  // namespace picket::node::repl
