#include "node/core/outlets/outlet.hpp"

#include "node/feed/wire.hpp"

namespace picket::node {
namespace {

constexpr size_t kOutletChunk = 64 << 10;
constexpr size_t kLongestHearing = 64 << 10;

}  // namespace

repl::Offset Supply::released() const {
  const repl::Replicator& core = replication.core();
  const repl::Gate gate = core.local().in_cluster() ? core.replicated() : core.gate();
  return std::min({gate.released, core.local().end(), persistence.committed()});
}

bool Supply::has(repl::Offset offset) const {
  const repl::Offset end = replication.core().local().end();
  return offset <= end && end - offset <= engine.settings().feed_max_lag &&
         (offset == end || replication.core().feeds().read(offset, 1).ok());
}

bool Supply::mark_time() const {
  if (!engine.units().may_record()) return false;
  engine.in_unit([this] { engine.stream().append({"PING"}); });
  engine.stream().stamp(loop);
  engine.host().request_turn();
  return true;
}

struct Outlet::Sending {
  Sending(const Supply& supply, SnapshotFile made)
      : snapshot(std::move(made)),
        background(supply.loop, "picket-feed"),
        blocks(background, [&host = supply.engine.host()] { host.request_turn(); }) {}

  SnapshotFile snapshot;
  Background background;
  ReadAhead blocks;
  uint64_t sent = 0;
};

Outlet::Outlet(const Supply& supply, io::Socket socket)
    : supply_(supply), socket_(std::move(socket)) {
  socket_.start(*this);
  socket_.resume_reading();
}

Outlet::~Outlet() {
  if (request_) supply_.persistence.cancel_snapshot(*request_);
  if (sending_) supply_.engine.host().discard(std::move(sending_->snapshot.file));
}

void Outlet::on_input() {
  last_sign_of_life_ = supply_.loop.now();
  const Status heard = hear_all();
  if (heard) return;
  ending_ = "ERR " + heard.message();
  socket_.pause_reading();
}

Status Outlet::hear_all() {
  for (std::vector<std::string_view> words;; words.clear()) {
    const size_t length = TRY(parser_.parse(socket_.input(), words, {.max_bulk = 1024}));
    if (length == 0) break;
    if (!words.empty()) TRY(hear(words));
    socket_.consume(length);
  }
  return socket_.input().size() > kLongestHearing ? fail("a request is too long") : Status{};
}

void Outlet::on_drained() {
  if (is_behind_) supply_.engine.host().request_turn();
}

void Outlet::on_closed(std::string_view cause) { ending_ = fmt::format("ERR {}", cause); }

Status Outlet::step() {
  if (!ending_.empty()) return fail(ending_);
  const Settings& settings = supply_.engine.settings();
  const Instant now = supply_.loop.now();
  const uint64_t taken = socket_.output_end() - socket_.output().size();
  if (request_ || (std::exchange(taken_, taken) != taken && sending_)) last_sign_of_life_ = now;
  if (now - last_sign_of_life_ > settings.repl_timeout) return fail("ERR it has long been silent");
  if (supply_.engine.stream().offset() - needs_from() > settings.feed_max_lag + snapshot_bytes_)
    return fail("{} the reader fell more than feed-max-lag behind", feed::kGone);

  is_behind_ = false;
  step_began_at_ = socket_.output_end();
  TRY(send());
  if (socket_.output_end() == step_began_at_) return {};
  last_send_ = now;
  socket_.flush();
  return {};
}

bool Outlet::may_send_more() {
  if (socket_.backlog() > 0) {
    is_behind_ = true;
  } else if (socket_.output_end() - step_began_at_ >= kBytesPerStep) {
    is_behind_ = true;
    supply_.engine.host().request_turn();
  }
  return !is_behind_;
}

void Outlet::request_snapshot() {
  sent_ = supply_.engine.stream().offset();
  request_ = supply_.persistence.request_snapshot([this](Result<SnapshotFile> made) {
    request_.reset();
    if (!made) {
      ending_ = "ERR no snapshot could be made: " + made.message();
      return;
    }
    sent_ = made->offset;
    snapshot_bytes_ = made->size;
    sending_ = std::make_unique<Sending>(supply_, made.take());
  });
}

const SnapshotFile* Outlet::snapshot() const {
  return sending_ && sent_ <= supply_.released() ? &sending_->snapshot : nullptr;
}

Result<bool> Outlet::send_snapshot(Write write) {
  const SnapshotFile& made = sending_->snapshot;
  const auto plan = [&made](uint64_t from, size_t most) -> PlannedRead {
    if (from >= made.size) return {};
    return plan_file_read(made.file, from, std::min(most, made.size - from));
  };
  while (sending_->sent < made.size) {
    if (!may_send_more()) return false;
    const Result<std::string_view> bytes =
        sending_->blocks.read(sending_->sent, kOutletChunk, plan);
    if (!bytes) return fail("ERR {}", bytes.message());
    is_behind_ = bytes->empty();
    if (is_behind_) return false;
    TRY(write(*bytes));
    sending_->sent += bytes->size();
  }
  supply_.engine.host().discard(std::move(sending_->snapshot.file));
  sending_.reset();
  return true;
}

Result<bool> Outlet::send_stream(repl::Offset end, Write write) {
  for (const repl::Offset limit = std::min(end, supply_.released()); sent_ < limit;) {
    if (!may_send_more()) return false;
    const Result<std::string_view> bytes =
        supply_.replication.core().feeds().read(sent_, std::min(kOutletChunk, limit - sent_));
    if (!bytes) return fail("{} {}", feed::kGone, bytes.message());
    is_behind_ = bytes->empty();
    if (is_behind_) return false;
    TRY(write(*bytes));
    sent_ += bytes->size();
  }
  return sent_ >= end && supply_.released() >= end;
}

}  // namespace picket::node
