#include "node/replication/follower.hpp"

#include <algorithm>

#include "common/base/log.hpp"
#include "node/audit/examine.hpp"

namespace picket::node::repl {

namespace {

constexpr Duration kShortestRedial = 5ms;
constexpr Duration kLongestRedial = 500ms;
/// Refusals and snapshots that fail here are seldom over at once, and each may cost a snapshot.
constexpr Duration kRedialAfterTrouble = 2s;
constexpr Duration kKeepalivePeriod = 1s;
/// After a long partition TCP is slow to resume, and dialling anew costs only a partial resync.
constexpr Duration kStreamPatience = 10s;
constexpr Duration kLongestLease = 1min;

/// The two clocks may run at different rates, so the grantor waits an eighth longer.
Duration with_drift(Duration lease) { return lease + lease / 8; }

}  // namespace

Follower::Follower(Local& local, Target target)
    : local_(local), target_(std::move(target)), next_dial_(local.now), down_since_(local.now) {
  log::info("following {} in epoch {}", target_.address.text(), target_.epoch);
}

Follower::~Follower() {
  if (linked_) local_.host.close(kUpstream);
  if (phase_ == Phase::Receiving) local_.host.discard_stored_snapshot();
}

void Follower::on_connected() {
  phase_ = Phase::Greeting;
  greeted_ = false;
  lease_end_ = Instant::min();
  last_ack_.reset();
}

Status Follower::on_message(const Message& message) {
  last_heard_ = local_.awake;
  if (const auto* data = std::get_if<Data>(&message)) return on_data(*data);
  if (const auto* audit = std::get_if<Audit>(&message)) return on_audit(*audit);
  if (std::holds_alternative<Keepalive>(message)) return {};
  if (std::holds_alternative<Farewell>(message) && phase_ == Phase::Streaming) {
    local_.granted_until = local_.now;
    return fail("it has handed over");
  }
  if (const auto* refusal = std::get_if<Refusal>(&message)) {
    backoff_ = std::max(backoff_, kLongestRedial);
    return fail("refused: {}", refusal->reason);
  }
  const auto* chunk = std::get_if<SnapshotChunk>(&message);
  if (chunk == nullptr) return fail("a message out of turn");
  Status stored = on_chunk(*chunk);
  if (!stored.ok()) backoff_ = kRedialAfterTrouble;
  return stored;
}

Status Follower::on_chunk(const SnapshotChunk& chunk) {
  if (phase_ == Phase::Greeting) {
    log::info("receiving a snapshot of {} bytes", chunk.size);
    phase_ = Phase::Receiving;
    snapshot_size_ = chunk.size;
    snapshot_received_ = 0;
  }
  if (phase_ != Phase::Receiving || chunk.bytes.size() > snapshot_size_ - snapshot_received_) {
    return fail("a part of a snapshot out of turn");
  }
  TRY(local_.host.store_snapshot(snapshot_received_, chunk.bytes));
  snapshot_received_ += chunk.bytes.size();
  if (snapshot_received_ < snapshot_size_) return {};
  phase_ = Phase::Installing;
  received_ = primary_end_ = chunk.offset;
  local_.host.install_snapshot(chunk.offset);
  return {};
}

void Follower::on_installed(const Status& outcome) {
  phase_ = Phase::Waiting;
  if (!outcome.ok()) {
    backoff_ = kRedialAfterTrouble;
    return hang_up(outcome.message());
  }
  local_.backlog.reset(received_);
  local_.differences.unhealed = false;
  last_heard_ = local_.awake;
  if (linked_) phase_ = Phase::Streaming;
}

Status Follower::on_data(const Data& data) {
  if (phase_ == Phase::Greeting && greeted_) phase_ = Phase::Streaming;
  if (phase_ != Phase::Streaming || data.offset != received_) return fail("a gap in the stream");
  if (data.lease < 0s || data.lease > kLongestLease || data.sent > Instant::max() - data.lease) {
    return fail("a lease out of range");
  }
  local_.granted_until = std::max(local_.granted_until, local_.now + with_drift(data.lease));
  lease_end_ = std::max(lease_end_, data.sent + data.lease);
  primary_end_ = data.end;
  received_ += data.bytes.size();
  Status applied = apply(data.bytes);
  if (!applied.ok()) {
    disown_data(std::string{applied.message()});
    return applied;
  }
  backoff_ = 0s;
  problem_.clear();
  return {};
}

Status Follower::on_audit(const Audit& audit) {
  if (phase_ == Phase::Greeting && greeted_) phase_ = Phase::Streaming;
  if (phase_ != Phase::Streaming || local_.copy == nullptr ||
      audit.offset != local_.copy->offset()) {
    return fail("an audit out of turn");
  }
  // Its next greeting says so.
  if (!local_.takes_audits()) return fail("a replica with writes of its own takes no audit");
  partial_probe_.append(audit.bytes);
  if (audit.bytes_left > 0) return {};
  const Buffer bytes = std::exchange(partial_probe_, {});
  audit::Findings findings = examine(*local_.copy, TRY(audit::Probe::decode(bytes.view())));
  // The primary ends the connection, once it has had the keys named.
  if (findings.count > 0 && local_.differences.unhealed)
    local_.differences.last = findings.lines[0];
  if (findings.count > 0 && !local_.differences.unhealed) disown_data(findings.lines[0]);
  send(Verdict{findings.count, std::move(findings.lines)});
  return {};
}

void Follower::disown_data(std::string evidence) {
  log::error("this copy differs from its primary's, and needs a snapshot: {}", evidence);
  // If the last snapshot did not help, the next may not either.
  if (local_.differences.count > 0) backoff_ = kRedialAfterTrouble;
  local_.differences.add(std::move(evidence));
  // Without a history it is also the sentinels' last choice, until its primary has dropped it.
  local_.history = {};
}

Status Follower::apply(std::string_view bytes) {
  if (bytes.empty()) return {};
  if (partial_unit_.empty()) {
    partial_unit_.append(bytes.substr(TRY(local_.host.apply(bytes))));
    return {};
  }
  partial_unit_.append(bytes);
  partial_unit_.consume(TRY(local_.host.apply(partial_unit_.view())));
  partial_unit_.recycle(2 * kMaxChunk);
  return {};
}

void Follower::hang_up(std::string_view cause) {
  if (linked_) local_.host.close(kUpstream);
  on_closed(cause);
}

void Follower::on_closed(std::string_view cause) {
  if (cause != problem_) log::warning("no link to {}: {}", target_.address.text(), cause);
  problem_ = cause;
  linked_ = false;
  partial_unit_ = {};
  partial_probe_ = {};
  if (phase_ == Phase::Streaming) down_since_ = local_.now;
  if (phase_ == Phase::Receiving) local_.host.discard_stored_snapshot();
  if (phase_ != Phase::Installing) phase_ = Phase::Waiting;
  next_dial_ = local_.now + backoff_;
  backoff_ = std::clamp(2 * backoff_, kShortestRedial, kLongestRedial);
}

Instant Follower::step() {
  const Duration limit = local_.options.silence_limit;
  const bool syncing = phase_ == Phase::Receiving || phase_ == Phase::Installing;
  if (linked_ && silence() > (syncing ? limit : std::min(limit, kStreamPatience))) {
    hang_up("nothing was heard from it for too long");
  }
  if (phase_ == Phase::Waiting) {
    if (local_.now < next_dial_) return next_dial_;
    phase_ = Phase::Dialing;
    linked_ = true;
    last_heard_ = local_.awake;
    local_.host.dial(target_.address);
  } else if (phase_ == Phase::Greeting && !greeted_) {
    greeted_ = true;
    // A primary answers a blank epoch by dropping the node from the set, and then with a snapshot.
    if (local_.differences.unhealed) local_.history = {};
    received_ = primary_end_ = local_.end();
    send(Hello{target_.cluster_id, local_.self.shard, target_.epoch, local_.self.member,
               local_.self.port, local_.history.current().id, local_.end(), local_.takes_audits(),
               local_.self.host});
  } else if (phase_ == Phase::Streaming) {
    acknowledge();
  } else if (linked_ && phase_ != Phase::Dialing && local_.now >= last_send_ + kKeepalivePeriod) {
    send(Keepalive{});
  }
  return Instant::max();
}

void Follower::acknowledge() {
  const Ack ack{target_.epoch, local_.logged(), local_.log.enabled ? local_.log.synced : 0,
                lease_end_, local_.log.failing};
  if (ack == last_ack_) return;
  // While the log is being written, the lease can share the acknowledgement that follows.
  const bool more_soon = last_ack_ && ack.logged == last_ack_->logged && ack.logged < local_.end();
  if (more_soon && local_.now < last_send_ + local_.options.lease / 3) return;
  last_ack_ = ack;
  send(ack);
}

void Follower::send(const Message& message) {
  last_send_ = local_.now;
  local_.host.send(kUpstream, message);
}

}  // namespace picket::node::repl
