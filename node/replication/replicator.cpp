#include "node/replication/replicator.hpp"

#include <algorithm>

#include "common/base/log.hpp"

namespace picket::node::repl {

namespace {

constexpr Duration kIdleTick = 250ms;
/// How finely a primary times its replicas.
constexpr Duration kPrimaryTick = 25ms;
/// What a primary of the first release asks for by default.
constexpr Duration kFirstReleasesLease = 100ms;

}  // namespace

Replicator::Replicator(Host& host, Identity self, const Options& options, Offset end,
                       History history, Random random, Instant now)
    : local_{host, std::move(self), options, std::move(history)}, random_(random) {
  local_.backlog.reset(end);
  local_.log = host.log_state();
  local_.now = now;
  // The incarnation before this one may have granted a lease just before it ended.
  local_.granted_until = now + 2 * std::max(options.lease, kFirstReleasesLease);
}

void Replicator::on_stream(Offset at, std::string_view bytes) {
  if (at != local_.end()) {
    feeds_.dismiss();
    local_.backlog.reset(at);
  }
  feeds_.on_stream(bytes);
}

void Replicator::on_topology(topology::TopologyPtr topology) {
  if (topology_ && topology->version <= topology_->version) return;
  topology_ = std::move(topology);
  shard_ = topology_->shard(local_.self.shard);
  orders_changed_ = true;
  defers_until_.reset();
}

bool Replicator::defers(const topology::Topology& next) {
  const topology::Shard* shard = next.shard(local_.self.shard);
  if (shard_ == nullptr || shard == nullptr || !shard->overlapped ||
      shard->epoch != shard_->epoch + 1) {
    return false;
  }
  if (!defers_until_) defers_until_ = local_.awake + local_.options.member_timeout;
  if (local_.awake >= *defers_until_) return false;
  if (!primary_) return follower_ && follower_->phase() == Follower::Phase::Streaming;
  primary_->yield();
  return primary_->is_draining();
}

void Replicator::follow(std::optional<Address> primary) {
  chosen_primary_ = std::move(primary);
  standing_aside_ = false;
  orders_changed_ = true;
}

void Replicator::stand_aside() {
  chosen_primary_.reset();
  standing_aside_ = true;
  orders_changed_ = true;
}

void Replicator::expect_reader() {
  if (!local_.in_cluster() && role_ == Role::Primary && local_.history.empty()) open_epoch(0);
}

void Replicator::leave(Duration limit) {
  // One timeout to hand over, and one to leave the set.
  limit = std::min(limit, 2 * local_.options.member_timeout);
  if (!leave_deadline_) leave_deadline_ = local_.awake + limit;
}

Result<uint64_t> Replicator::verify() {
  if (may_audit()) return auditor_.verify();
  return fail("the cluster's feature level is too low for audits; picket status says why");
}

bool Replicator::may_audit() const {
  return local_.takes_audits() &&
         (!local_.in_cluster() ||
          (topology_ && topology_->feature_level >= topology::FeatureLevel::Audits));
}

void Replicator::on_accepted(ConnectionId connection) { feeds_.on_accepted(connection); }
void Replicator::on_connected() { follower_->on_connected(); }

size_t Replicator::on_input(ConnectionId connection, std::string_view input, Instant now) {
  advance_clock(now);
  std::string_view rest = input;
  const Status status = [&]() -> Status {
    while (const auto message = TRY(decode(rest))) {
      TRY(connection == kUpstream ? follower_->on_message(*message)
                                  : feeds_.on_message(connection, *message));
    }
    return {};
  }();
  if (!status.ok()) {
    local_.host.close(connection);
    on_closed(connection, status.message(), now);
  }
  return input.size() - rest.size();
}

void Replicator::on_closed(ConnectionId connection, std::string_view cause, Instant now) {
  advance_clock(now);
  if (connection == kUpstream) return follower_->on_closed(cause);
  log::info("the link of a replica ended: {}", cause);
  feeds_.on_closed(connection);
}

void Replicator::on_snapshot_made(Result<SnapshotFile> file) {
  feeds_.on_snapshot_made(std::move(file));
}

void Replicator::on_snapshot_installed(const Status& outcome) { follower_->on_installed(outcome); }

void Replicator::advance_clock(Instant now) {
  local_.awake += std::min(now - local_.now, 2 * tick_period());
  local_.now = now;
}

Instant Replicator::step(Instant now) {
  advance_clock(now);
  local_.log = local_.host.log_state();
  const bool installing = follower_ && follower_->phase() == Follower::Phase::Installing;
  if (installing) feeds_.dismiss();
  if (!installing && std::exchange(orders_changed_, false)) {
    local_.in_cluster() ? obey_topology() : obey_operator();
  }

  if (local_.in_cluster()) {
    feeds_.greet({shard_ != nullptr ? topology_->cluster_id : std::string_view{},
                  shard_ != nullptr ? shard_->epoch : 0, primary_.has_value()});
  } else if (!feeds_.all().empty()) {
    // A server that never had a replica keeps markers out of its log.
    const auto has_greeted = [](const auto& entry) { return entry.second.hello.has_value(); };
    const bool greeted = std::ranges::any_of(feeds_.all(), has_greeted);
    if (greeted) expect_reader();
    feeds_.greet({.open = !installing && !local_.history.empty()});
  }
  if (primary_) primary_->step(*topology_, *shard_, leave_deadline_.has_value());
  hold_commands(primary_ && primary_->holds_commands());
  Instant next = may_audit() ? auditor_.step() : Instant::max();
  const bool has_more =
      feeds_.send([this](std::string_view id) { return primary_ && primary_->waits_for(id); });
  if (follower_) next = std::min(next, follower_->step());
  gate_ = choose_gate();
  gate_.epoch = primary_ ? primary_->epoch() : 0;
  if (leave_deadline_) check_departure();

  if (has_more) return now;
  if (primary_ && primary_->opens_at() > now) next = std::min(next, primary_->opens_at());
  if (primary_ || follower_ || leave_deadline_ || !feeds_.all().empty()) {
    next =
        std::min(next, now + std::min(tick_period(), primary_ ? feeds_.ping_period() : kIdleTick));
  }
  return next;
}

void Replicator::obey_topology() {
  if (shard_ == nullptr || !shard_->primary) return become_replica({});
  if (shard_->primary == local_.self.member) return become_primary();
  const topology::NodeRecord* primary = topology_->primary_of(*shard_);
  // A stale topology must not lead this node to a primary that would overwrite newer data.
  const bool stale = shard_->epoch < local_.history.current().number;
  if (stale || !topology_->is_current(local_.self.member) ||
      !topology_->is_current(*shard_->primary)) {
    return become_replica({});
  }
  become_replica(Follower::Target{primary->addresses.peer, topology_->cluster_id, shard_->epoch});
}

void Replicator::obey_operator() {
  if (chosen_primary_) return become_replica(Follower::Target{*chosen_primary_});
  if (standing_aside_) {
    become_replica({});
    feeds_.dismiss();
    local_.history = {};
    return;
  }
  if (role_ == Role::Primary) return;
  follower_.reset();
  set_role(Role::Primary);
  // Replicas may hold bytes of the last epoch that this node never got, or lost in a crash.
  if (!local_.history.empty()) open_epoch(0);
}

void Replicator::become_replica(const std::optional<Follower::Target>& target) {
  if (role_ == Role::Primary) {
    log::info("no longer the primary");
    if (primary_ && primary_->is_yielding()) feeds_.bid_farewell();
    feeds_.dismiss();
    primary_.reset();
    set_role(Role::Replica);
  }
  if (follower_ && follower_->target() == target) return;
  follower_.reset();
  if (target) follower_.emplace(local_, *target);
}

void Replicator::become_primary() {
  if (primary_ && primary_->epoch() == shard_->epoch) return;
  // Promoted twice running: another primary may have served in between.
  if (primary_) become_replica({});
  follower_.reset();
  log::info("primary of {} in epoch {}, from offset {}", shard_->name, shard_->epoch, local_.end());
  set_role(Role::Primary);
  primary_.emplace(local_, feeds_, *shard_, open_epoch(shard_->epoch));
}

Offset Replicator::open_epoch(uint64_t number) {
  local_.history.add({number, random_.id(), local_.end()});
  return local_.host.write_marker(local_.history.current());
}

void Replicator::set_role(Role role) {
  role_ = role;
  // Whatever a primary holds is, from now on, what its shard holds.
  if (role == Role::Primary) local_.differences.unhealed = false;
  local_.host.set_role(role);
  if (role == Role::Primary && local_.host.has_own_writes()) {
    // No other node has them, so none may go on from where it stands.
    feeds_.dismiss();
    local_.history = {};
    local_.host.adopt_own_writes();
  }
}

void Replicator::hold_commands(bool on) {
  if (std::exchange(holds_commands_, on) != on) local_.host.hold_commands(on);
}

Gate Replicator::choose_gate() const {
  if (role_ == Role::Replica) return Gate::open();
  if (primary_ && local_.options.gated) return primary_->gate();
  return local_.log.enabled ? Gate{local_.logged(), Instant::max()} : Gate::open();
}

void Replicator::check_departure() {
  if (shard_ == nullptr || local_.awake >= *leave_deadline_) {
    has_left_ = true;
  } else if (primary_) {
    has_left_ = primary_->best_successor(*topology_, *shard_) == nullptr;
  } else {
    // With its primary gone, staying in the set lets this node's clean disk restart the shard.
    const bool orphaned = !follower_ || !follower_->problem().empty();
    has_left_ = orphaned || !shard_->is_in_sync(local_.self.member);
    if (!orphaned && !std::exchange(announced_leaving_, true)) {
      local_.host.ask_sentinels(topology::Leave{local_.self.member});
    }
  }
}

Duration Replicator::tick_period() const {
  const bool times_others = role_ == Role::Primary || leave_deadline_;
  return local_.in_cluster() && times_others ? kPrimaryTick : kIdleTick;
}

topology::Position Replicator::position() const {
  return {local_.history.current().number, local_.end()};
}

size_t Replicator::good_replicas(Duration max_lag) const {
  if (primary_) return shard_ != nullptr ? shard_->in_sync.size() - 1 : 0;
  return std::ranges::count_if(feeds_.all(), [&](const auto& entry) {
    const Feed& feed = entry.second;
    return feed.phase == Feed::Phase::Streaming && local_.awake - feed.last_heard <= max_lag;
  });
}

}  // namespace picket::node::repl
