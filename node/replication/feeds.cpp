#include "node/replication/feeds.hpp"

#include <algorithm>

#include "common/base/log.hpp"

namespace picket::node::repl {

namespace {

/// One connection's share of a step, so that a sync does not hold up clients.
constexpr int kChunksPerStep = 4;
constexpr Duration kSlowPing = 1s;
constexpr Duration kIdlePing = 250ms;
constexpr Duration kSnapshotRetry = 5s;

}  // namespace

void Feeds::on_stream(std::string_view bytes) {
  local_.backlog.append(bytes, [this](Offset at, std::string_view old) { keep_evicted(at, old); });
}

void Feeds::keep_evicted(Offset at, std::string_view bytes) {
  if (local_.log.enabled || !retained_ || at + bytes.size() <= *retained_) return;
  const Status spilled = local_.host.spill(at, bytes);
  if (spilled.ok()) return;
  refuse_unless([&](ConnectionId, Feed& feed) -> Status {
    const bool affected = feed.phase >= Feed::Phase::Snapshot && feed.sent < at + bytes.size();
    return affected ? fail(spilled.message()) : Status{};
  });
  retain();
}

void Feeds::on_accepted(ConnectionId connection) {
  if (feeds_.size() < kMaxFeeds) {
    feeds_[connection].last_heard = local_.awake;
    return;
  }
  local_.host.send(connection, Refusal{fmt::format("it has {} replicas already", kMaxFeeds)});
  local_.host.close(connection);
}

Status Feeds::on_message(ConnectionId connection, const Message& message) {
  Feed& feed = feeds_.at(connection);
  feed.last_heard = local_.awake;
  if (const auto* ack = std::get_if<Ack>(&message)) return on_ack(feed, *ack);
  if (const auto* verdict = std::get_if<Verdict>(&message)) return on_verdict(feed, *verdict);
  if (std::holds_alternative<Keepalive>(message)) return {};
  if (!std::holds_alternative<Hello>(message) || feed.hello) return fail("a message out of turn");
  const auto& hello = std::get<Hello>(message);
  // A replica dials again only after giving up its connection, which may still look open from here.
  refuse_unless([&](ConnectionId, Feed& other) -> Status {
    const bool replaced = other.hello && other.hello->member.id == hello.member.id &&
                          other.hello->member.incarnation <= hello.member.incarnation;
    return replaced ? fail("the same node has connected again") : Status{};
  });
  feed.hello = hello;
  return {};
}

Status Feeds::on_ack(Feed& feed, const Ack& ack) {
  if (feed.phase < Feed::Phase::Loading || ack.epoch != feed.hello->epoch ||
      ack.logged > feed.sent || ack.lease_end > feed.lease_asked) {
    return fail("an acknowledgement of something that was not sent");
  }
  feed.phase = Feed::Phase::Streaming;
  // Renewing leases is no progress while its disk is stuck.
  if (ack.logged > feed.ack.logged || ack.logged == feed.sent) feed.owing_since = local_.awake;
  if (ack.logged == feed.sent && ack.lease_end == feed.lease_asked) feed.owing_since.reset();
  feed.ack = ack;
  if (feed.timed && ack.lease_end >= feed.timed->first) {
    const Duration took = local_.awake - feed.timed->second;
    feed.round_trip = feed.round_trip == 0s ? took : (3 * feed.round_trip + took) / 4;
    feed.timed.reset();
  }
  if (ack.logged >= feed.chased) {
    feed.keeping_up = local_.awake - feed.chase_began <= local_.options.member_timeout / 2;
    feed.chased = local_.end();
    feed.chase_began = local_.awake;
  }
  return {};
}

Status Feeds::on_verdict(Feed& feed, const Verdict& verdict) {
  if (!feed.owes_verdict || feed.question) return fail("a verdict that was not asked for");
  feed.owes_verdict = false;
  feed.differs = feed.differs || verdict.differences > 0;
  feed.verdict = verdict;
  return {};
}

void Feeds::ask(ConnectionId connection, std::shared_ptr<const Question> question) {
  Feed& feed = feeds_.at(connection);
  feed.question = std::move(question);
  feed.owes_verdict = true;
}

void Feeds::drop_those_that_differ() {
  refuse_unless([](ConnectionId, Feed& feed) -> Status {
    return feed.differs ? fail("the replica's data differs from its primary's") : Status{};
  });
}

void Feeds::on_snapshot_made(Result<SnapshotFile> file) {
  if (file.ok()) {
    snapshot_ = *file;
    last_snapshot_size_ = file->size;
    return;
  }
  next_snapshot_ = local_.awake + kSnapshotRetry;
  refuse_unless([&](ConnectionId, Feed& feed) -> Status {
    if (feed.phase != Feed::Phase::Snapshot) return {};
    return fail("no snapshot could be made: {}", file.message());
  });
  retain();
}

void Feeds::greet(const Audience& audience) {
  refuse_unless([&](ConnectionId, Feed& feed) -> Status {
    if (feed.phase != Feed::Phase::Greeting || !feed.hello) return {};
    const Hello& hello = *feed.hello;
    if (hello.shard != local_.self.shard) return fail("it belongs to another shard or cluster");
    if (local_.in_cluster() && audience.cluster_id.empty()) return {};
    if (hello.cluster_id != audience.cluster_id) return fail("it belongs to another cluster");
    if (hello.member.id == local_.self.member.id) return fail("it has the same node id");
    if (hello.epoch > audience.epoch) return {};
    if (hello.epoch < audience.epoch || !audience.open) return fail("it is not the primary");
    const auto overruns = overruns_.find(hello.member.id);
    if (overruns != overruns_.end() &&
        overruns->second == std::pair{hello.member.incarnation, kMaxOverruns}) {
      return fail("the replica cannot keep up with the writes; restart it to try again");
    }
    admit(feed);
    return {};
  });
}

void Feeds::admit(Feed& feed) {
  const Hello& hello = *feed.hello;
  const Offset in_memory = local_.backlog.start();
  const Offset oldest = local_.log.enabled ? std::min(local_.log.start, in_memory) : in_memory;
  feed.chased = local_.end();
  feed.chase_began = local_.awake;
  if (hello.offset >= oldest && local_.end() - hello.offset <= local_.options.lag_limit &&
      local_.history.contains(hello.epoch_id, hello.offset, local_.end())) {
    log::info("replica {} resumes at offset {}", hello.member.id, hello.offset);
    ++counters_.partial_ok;
    feed.phase = Feed::Phase::Streaming;
    feed.sent = hello.offset;
    return;
  }
  log::info("replica {} needs a snapshot", hello.member.id);
  if (!hello.epoch_id.empty()) ++counters_.partial_err;
  feed.phase = Feed::Phase::NeedsSnapshot;
}

bool Feeds::send(FunctionRef<bool(std::string_view)> is_counted_on) {
  // A replica keeps one too, for the others to resume from if it is promoted.
  if (!local_.history.empty()) {
    local_.backlog.resize(local_.options.backlog_size,
                          [this](Offset at, std::string_view old) { keep_evicted(at, old); });
  }
  has_more_ = false;
  refuse_unless([&](ConnectionId connection, Feed& feed) -> Status {
    TRY(check_health(feed));
    if (feed.phase == Feed::Phase::NeedsSnapshot && !is_counted_on(feed.hello->member.id) &&
        local_.awake >= next_snapshot_) {
      if (!snapshot_floor_) {
        snapshot_floor_ = local_.end();
        local_.host.make_snapshot();
      }
      ++counters_.full;
      feed.phase = Feed::Phase::Snapshot;
      feed.sent = *snapshot_floor_;
    }
    return send_to(connection, feed);
  });
  retain();
  report_supply();
  return has_more_;
}

void Feeds::report_supply() {
  LeaseDemand::Supply supply{local_.end()};
  for (const auto& [connection, feed] : feeds_) {
    if (feed.phase != Feed::Phase::Streaming || local_.host.congested(connection)) continue;
    supply.last_frame = std::max(supply.last_frame, feed.last_send);
    supply.asked_until = std::min(supply.asked_until, feed.lease_asked);
  }
  local_.demand.supply = supply;
}

Status Feeds::check_health(const Feed& feed) {
  if (local_.awake - feed.last_heard > local_.options.silence_limit) {
    return fail("nothing was heard from the replica for too long");
  }
  const uint64_t limit = local_.options.lag_limit + last_snapshot_size_;
  if (feed.phase < Feed::Phase::Snapshot || local_.end() - feed.sent <= limit) return {};
  if (overruns_.size() >= kMaxFeeds) overruns_.erase(overruns_.begin());
  auto& [incarnation, count] = overruns_[feed.hello->member.id];
  count = incarnation == feed.hello->member.incarnation ? count + 1 : 1;
  incarnation = feed.hello->member.incarnation;
  return fail("the replica fell more than {} bytes behind", limit);
}

Status Feeds::send_to(ConnectionId connection, Feed& feed) {
  if (feed.phase == Feed::Phase::Streaming) return send_stream(connection, feed);
  if (feed.phase == Feed::Phase::Snapshot && snapshot_) return send_snapshot(connection, feed);
  if (feed.phase != Feed::Phase::Greeting && local_.now >= feed.last_send + kSlowPing) {
    local_.host.send(connection, Keepalive{});
    feed.last_send = local_.now;
  }
  return {};
}

Status Feeds::send_snapshot(ConnectionId connection, Feed& feed) {
  feed.sent = snapshot_->offset;
  for (int chunks = 0; !local_.host.congested(connection); ++chunks) {
    if (chunks == kChunksPerStep) {
      has_more_ = true;
      break;
    }
    const std::string_view bytes = TRY(local_.host.read_snapshot(feed.snapshot_sent, kMaxChunk));
    if (bytes.empty()) break;
    local_.host.send(connection, SnapshotChunk{snapshot_->offset, snapshot_->size, bytes});
    feed.snapshot_sent += bytes.size();
    if (feed.snapshot_sent == snapshot_->size) {
      feed.phase = Feed::Phase::Loading;
      break;
    }
  }
  return {};
}

Status Feeds::send_stream(ConnectionId connection, Feed& feed) {
  send_question_if_due(connection, feed);
  for (int chunks = 0; feed.sent < local_.end() && !local_.host.congested(connection); ++chunks) {
    if (chunks == kChunksPerStep) {
      has_more_ = true;
      break;
    }
    const size_t limit = feed.question
                             ? std::min<uint64_t>(kMaxChunk, feed.question->offset - feed.sent)
                             : kMaxChunk;
    const std::string_view bytes = TRY(read(feed.sent, limit));
    if (bytes.empty()) break;
    send_data(connection, feed, bytes);
    send_question_if_due(connection, feed);
  }
  const bool is_due = feed.lease_asked < local_.demand.wanted_until() ||
                      local_.now >= feed.last_send + ping_period();
  if (is_due && !local_.host.congested(connection)) send_data(connection, feed, {});
  return {};
}

Result<std::string_view> Feeds::read(Offset offset, size_t limit) {
  if (offset >= local_.backlog.start()) return local_.backlog.read(offset, limit);
  return local_.host.read_stream(offset, limit);
}

void Feeds::send_data(ConnectionId connection, Feed& feed, std::string_view bytes) {
  const Duration lease = local_.demand.has_readers(local_.now) ? local_.options.lease : 0s;
  // A replica answers only news, so a later frame asks for more than the one before.
  if (local_.now > feed.last_send || local_.now > feed.lease_asked)
    feed.lease_asked = std::max(feed.lease_asked + 1ns, local_.now + lease);
  local_.host.send(connection,
                   Data{feed.sent, local_.end(), local_.now, feed.lease_asked - local_.now, bytes});
  feed.sent += bytes.size();
  feed.last_send = local_.now;
  if (!feed.timed) feed.timed = {feed.lease_asked, local_.awake};
  if (!feed.owing_since) feed.owing_since = local_.awake;
}

void Feeds::send_question_if_due(ConnectionId connection, Feed& feed) {
  if (!feed.question || feed.question->offset != feed.sent) return;
  const std::shared_ptr<const Question> question = std::move(feed.question);
  for (std::string_view rest = question->bytes; !rest.empty();) {
    const std::string_view part = rest.substr(0, kMaxChunk);
    rest.remove_prefix(part.size());
    local_.host.send(connection, Audit{question->offset, rest.size(), part});
  }
}

void Feeds::retain() {
  std::optional<Offset> oldest = kept_for_readers_;
  bool snapshot_in_use = false;
  for (const auto& [connection, feed] : feeds_) {
    if (feed.phase == Feed::Phase::Snapshot) snapshot_in_use = true;
    if (feed.phase >= Feed::Phase::Snapshot)
      oldest = std::min(oldest.value_or(feed.sent), feed.sent);
  }
  if (snapshot_floor_ && !snapshot_in_use) {
    snapshot_floor_.reset();
    snapshot_.reset();
    local_.host.drop_snapshot();
  }
  if (std::exchange(retained_, oldest) != oldest) local_.host.retain(oldest);
}

void Feeds::dismiss() {
  std::erase_if(feeds_, [this](const auto& entry) {
    if (entry.second.phase == Feed::Phase::Greeting) return false;
    local_.host.close(entry.first);
    return true;
  });
  retain();
}

void Feeds::bid_farewell() {
  for (const auto& [connection, feed] : feeds_) {
    if (feed.phase == Feed::Phase::Streaming) local_.host.send(connection, Farewell{});
  }
}

void Feeds::refuse_unless(FunctionRef<Status(ConnectionId, Feed&)> check) {
  for (auto entry = feeds_.begin(); entry != feeds_.end();) {
    auto& [connection, feed] = *entry;
    const Status status = check(connection, feed);
    if (status.ok()) {
      ++entry;
      continue;
    }
    log::warning("dropping replica {}: {}", feed.hello ? feed.hello->member.id : "(unnamed)",
                 status.message());
    local_.host.send(connection, Refusal{status.message()});
    local_.host.close(connection);
    entry = feeds_.erase(entry);
  }
}

const Feed* Feeds::find(const Member& member) const {
  for (const auto& [connection, feed] : feeds_) {
    if (feed.phase != Feed::Phase::Greeting && feed.hello->member == member) return &feed;
  }
  return nullptr;
}

Duration Feeds::ping_period() const {
  if (!local_.in_cluster()) return kSlowPing;
  const Duration idle = std::min(kIdlePing, local_.options.member_timeout / 4);
  return local_.demand.has_readers(local_.now) ? std::min(idle, local_.options.lease / 3) : idle;
}

}  // namespace picket::node::repl
