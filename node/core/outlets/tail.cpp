#include "node/core/outlets/tail.hpp"

#include "common/base/numbers.hpp"
#include "common/topology/holdings.hpp"
#include "node/core/outlets/timeline.hpp"
#include "node/feed/wire.hpp"

namespace picket::node {
namespace {

/// An idle shard marks time this often.
constexpr Duration kIdleMarkPeriod = 100ms;

}  // namespace

// ACK keep returns latest-time goal
Status Tail::hear(Args words) {
  if (words.size() < 5 || words[0] != "ACK") return fail("the reader has sent no ACK");
  will_return_ = words[2] == "1";
  kept_from_ = will_return_ ? to_unsigned(words[1]).value_or(UINT64_MAX) : UINT64_MAX;
  readers_time_ = to_unsigned(words[3]).value_or(0);
  goal_ = to_unsigned(words[4]).value_or(0);
  return {};
}

void Tail::say_why(std::string_view error) {
  out().error(error);
  flush();
}

Status Tail::send() {
  if (phase_ == Phase::New) TRY(begin());
  // The reader must know of a move before it reads that keys have left.
  const uint64_t attempt = supply_.view.topology->last_attempt;
  if (std::exchange(told_attempt_, attempt) != attempt) {
    out().bulks({"attempt", NumberText{attempt}});
  } else if (has_been_silent()) {
    out().bulks({"wait"});
  }
  if (phase_ == Phase::MakingBase && snapshot() != nullptr) TRY(announce(*snapshot()));
  const auto write_part = [this](std::string_view bytes) {
    out().bulks({"part", bytes});
    return Status{};
  };
  if (phase_ == Phase::SendingBase && TRY(send_snapshot(write_part))) phase_ = Phase::Streaming;
  if (phase_ == Phase::Starting && supply_.released() >= sent_) {
    const std::vector<std::string_view> words{start_frame_.begin(), start_frame_.end()};
    out().bulks(words);
    phase_ = Phase::Streaming;
  }
  return phase_ == Phase::Streaming ? send_changes() : Status{};
}

Status Tail::begin() {
  if (!from_) {
    if (!supply_.mark_time()) return {};
    request_snapshot();
    phase_ = Phase::MakingBase;
    return {};
  }
  if (from_->epoch_id.empty()) return begin_with_nothing();
  if (!supply_.history().contains(from_->epoch_id, from_->offset, supply_.engine.stream().offset()))
    return fail("{} it no longer has writes that were read from it", feed::kForked);
  if (!supply_.has(from_->offset))
    return fail("{} it no longer keeps its writes from offset {}", feed::kGone, from_->offset);
  sent_ = from_->offset;
  phase_ = Phase::Streaming;
  return {};
}

/// For a shard that has joined since the reader's bases.
Status Tail::begin_with_nothing() {
  const topology::Shard& shard = *supply_.view.shard;
  const EffectStream& stream = supply_.engine.stream();
  if (owns_nothing()) {
    if (!supply_.mark_time()) return {};
    topology::Holdings once_owned = shard.moved;
    for (const topology::Move& move : supply_.view.topology->moves) {
      if (move.target == shard.name && move.attempt) once_owned = once_owned - move.attempt->batch;
    }
    sent_ = stream.offset();
    start_frame_ = {"start", supply_.history().current().id, std::to_string(sent_),
                    std::to_string(stream.position().db),
                    std::to_string(once_owned.empty() ? 0 : stream.last_mark())};
  } else if (supply_.history().epochs().front().start == 0 && supply_.has(0)) {
    sent_ = 0;
    start_frame_ = {"start", "", "0", "0", "0"};
  } else {
    return fail("{} it no longer keeps its first writes", feed::kGone);
  }
  phase_ = Phase::Starting;
  return {};
}

Status Tail::announce(const SnapshotFile& base) {
  const auto& extras = base.header->extras;
  const SnapshotTime time = TRY(SnapshotTime::parse(extras.at(kTimelineExtra)));
  out().bulks({"base", NumberText{base.size}, supply_.history().current().id,
               NumberText{base.offset}, NumberText{base.header->stream_db},
               NumberText{time.last_mark}, NumberText{time.wall}, NumberText{time.slots_version},
               extras.at("holdings"), extras.at("transactions")});
  phase_ = Phase::SendingBase;
  return {};
}

Status Tail::send_changes() {
  const auto write_data = [this](std::string_view bytes) {
    out().bulks({"data", bytes});
    return Status{};
  };
  if (next_fence_ && TRY(send_stream(next_fence_->offset, write_data))) {
    last_fence_ = *std::exchange(next_fence_, std::nullopt);
    out().bulks({"fence", NumberText{last_fence_.time}, last_fence_.is_spare ? "1" : "0",
                 NumberText{last_fence_.goal}});
  }
  if (!next_fence_) plan_fence();
  return {};
}

void Tail::plan_fence() {
  EffectStream& stream = supply_.engine.stream();
  const Instant now = supply_.loop.now();
  // A shard whose clock is behind would hold back the others' changes.
  stream.observe(readers_time_);
  const bool has_news = stream.last_mark() != last_fence_.time;
  const bool needs_mark =
      goal_ != last_fence_.goal || (!has_news && now >= fence_planned_ + kIdleMarkPeriod);
  const bool has_marked = needs_mark && supply_.mark_time();
  if (!has_news && !has_marked) return;
  fence_planned_ = now;
  next_fence_ = {stream.offset(), stream.last_mark(), owns_nothing(),
                 has_marked ? goal_ : last_fence_.goal};
}

bool Tail::owns_nothing() const { return holdings_of(*supply_.view.shard).empty(); }

}  // namespace picket::node
