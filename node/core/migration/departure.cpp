#include "node/core/migration/departure.hpp"

#include <algorithm>

#include "common/base/log.hpp"
#include "common/base/numbers.hpp"
#include "common/resp/error_code.hpp"
#include "node/core/replication/peer_connections.hpp"
#include "node/migration/clients.hpp"

namespace picket::node {
namespace {

constexpr Duration kTargetDialTimeout = 10s;
/// The target may not have heard of the attempt yet, or still be clearing the batch's leftovers.
constexpr Duration kBeginAgain = 2ms;
constexpr Duration kAttemptAgain = 200ms;
constexpr Duration kCopySlice = 1ms;
constexpr Duration kWatchPeriod = 100ms;
/// A seal begins only this soon after a sentinel has named a leader.
constexpr Duration kLeaderNews = 500ms;
/// The most that is sent and not yet acknowledged. It bounds the target's pauses, and the seal.
constexpr uint64_t kWindowBytes = 128 << 10;

}  // namespace

Departure::Departure(io::Loop& loop, Engine& engine, io::Sentinels& sentinels, Plan plan)
    : loop_(loop),
      engine_(engine),
      sentinels_(sentinels),
      plan_(std::move(plan)),
      dialer_(loop),
      timer_(loop),
      watchdog_(loop) {
  timer_.after(plan_.notice, [this] {
    dialer_.dial(plan_.target, kTargetDialTimeout,
                 [this](Result<io::Socket> socket) { on_dialed(std::move(socket)); });
  });
  watchdog_.every(kWatchPeriod, [this] { engine_.host().request_turn(); });
}

void Departure::on_dialed(Result<io::Socket> socket) {
  if (!socket) return abandon(socket.message());
  socket_.emplace(socket.take()).start(*this);
  if (write_peer_login(engine_.settings(), socket_->output())) {
    awaiting_since_ = loop_.now();
    awaited_.push_back({Awaited::Preparation});
  }
  begin();
}

void Departure::begin() {
  send(Awaited::Begin,
       {"PICKET", "IMPORT", "BEGIN", plan_.cluster_id, NumberText{plan_.attempt.number}});
}

void Departure::send(Awaited::Kind kind, std::initializer_list<std::string_view> words) {
  if (awaited_.empty()) awaiting_since_ = loop_.now();
  const size_t before = socket_->output().size();
  resp::Writer{socket_->output()}.bulks(words);
  sent_ += awaited_.emplace_back(Awaited{kind, socket_->output().size() - before}).bytes;
  socket_->flush();
}

void Departure::on_input() {
  while (socket_ && !socket_->input().empty()) {
    const Result<size_t> length = scanner_.scan(socket_->input());
    if (!length || awaited_.empty()) return abandon("the target's reply makes no sense");
    if (*length == 0) break;
    const std::string reply{socket_->input().substr(0, *length - 2)};
    socket_->consume(*length);
    const Awaited request = awaited_.front();
    awaited_.pop_front();
    acknowledged_ += request.bytes;
    on_reply(request, reply);
  }
  awaiting_since_ = loop_.now();
  engine_.host().request_turn();
}

void Departure::on_reply(const Awaited& request, std::string_view reply) {
  if (request.kind == Awaited::Preparation) return;
  // A target of the first release does not know the question.
  if (request.kind == Awaited::Room && !reply.starts_with("-OOM ")) return;
  if (request.kind == Awaited::Begin && resp::ErrorCode::of(reply) == resp::codes::kTryAgain) {
    return timer_.after(kBeginAgain, [this] { begin(); });
  }
  if (reply.starts_with('-')) {
    return abandon(fmt::format("{} answered: {}", plan_.target.text(), reply.substr(1)),
                   !resp::ErrorCode::of(reply).passes);
  }
  if (request.kind != Awaited::Begin) return;
  sending_.on_begun();
  const size_t bytes =
      migration::estimate_size(engine_.keyspace(), plan_.remaining, engine_.chance());
  send(Awaited::Room, {"PICKET", "IMPORT", "ROOM", NumberText{bytes}});
  if (!plan_.preparations) return;
  if (engine_.settings().standby) send(Awaited::Preparation, {"CLIENT", "CAPA", "picket-mirror"});
  for (const Command& command : plan_.preparations()) {
    const std::vector<std::string_view> words{command.begin(), command.end()};
    resp::Writer{socket_->output()}.bulks(words);
    awaited_.push_back({Awaited::Preparation});
  }
  socket_->flush();
}

void Departure::on_closed(std::string_view cause) {
  abandon(fmt::format("the connection to {} broke: {}", plan_.target.text(), cause));
}

void Departure::on_stream(std::string_view units) {
  if (exporter_) exporter_->on_stream(units);
}

void Departure::step(const repl::Gate& replicated) {
  const Instant now = loop_.now();
  const bool copying = sending_.phase() == migration::Sending::Phase::Copying;
  if (copying && engine_.stream().pending().empty()) copy(now);
  if (const auto request = sending_.hand_off(awaited_.empty(), replicated)) {
    socket_.reset();
    sentinels_.tell(*request);
  }
  if (socket_) check_silence(now);
}

void Departure::copy(Instant now) {
  if (!exporter_) exporter_.emplace(engine_, plan_.attempt.batch, plan_.feature_level);
  if (exporter_->was_flushed()) return abandon("the database was flushed");
  if (exporter_->is_overrun()) return abandon("the target cannot keep up with the writes", true);

  const auto has_work = [this] {
    return !exporter_->is_complete() && sent_ - acknowledged_ < kWindowBytes;
  };
  send_frames();
  const size_t rate = engine_.settings().move_rate_limit;
  next_copy_ = rate == 0 ? now : std::max(next_copy_, now - 10 * kCopySlice);
  for (size_t made = 0; has_work() && made < kWindowBytes / 4 && next_copy_ <= now &&
                        loop_.now() < now + kCopySlice;) {
    const size_t bytes = exporter_->step();
    made += bytes;
    if (rate != 0) next_copy_ += Duration{static_cast<int64_t>(1e9 * bytes / rate)};
  }
  send_frames();
  if (has_work()) return wake_in(next_copy_ - now);
  if (!is_ready_to_seal(now)) {
    is_closing_ &= *leader_seen_ > now - kLeaderNews;
    return;
  }
  // The watchdog brings it back here.
  if (engine_.stream().is_timed() && !engine_.units().may_record()) return;
  is_closing_ = true;
  if (!plan_.vacate()) return;

  seal();
}

void Departure::seal() {
  EffectStream& stream = engine_.stream();
  exporter_.reset();
  if (!stream.is_timed()) {
    sending_.seal(stream.offset());
    return send(Awaited::Data, {"PICKET", "IMPORT", "END"});
  }
  engine_.in_unit([&] { stream.append({"PICKET", "LEAVING", plan_.target_shard}); });
  stream.stamp(loop_);
  engine_.host().request_turn();
  sending_.seal(stream.offset());
  send(Awaited::Data, {"PICKET", "IMPORT", "END", NumberText{stream.last_mark()}});
}

void Departure::send_frames() {
  while (exporter_->has_frames() && sent_ - acknowledged_ < kWindowBytes) {
    send(Awaited::Data, {"PICKET", "IMPORT", "DATA", exporter_->take_frame().view()});
  }
}

bool Departure::is_ready_to_seal(Instant now) {
  if (!exporter_->is_complete() || exporter_->has_frames()) return false;
  if (!copy_end_) copy_end_ = sent_;
  look_for_leader(now);
  return acknowledged_ >= *copy_end_ && *leader_seen_ > now - kLeaderNews;
}

/// Without a leader nothing could end the seal.
void Departure::look_for_leader(Instant now) {
  if (now < next_look_) return;
  next_look_ = now + kLeaderNews / 2;
  const auto note = [seen = leader_seen_, &host = engine_.host()](const topology::Reply& reply) {
    if (!reply.health.leader.empty()) *seen = host.now();
    host.request_turn();
  };
  sentinels_.ask(topology::Inspect{}, note, 10 * kLeaderNews);
}

void Departure::check_silence(Instant now) {
  const Settings& settings = engine_.settings();
  const Duration limit =
      is_sealed() ? Duration{settings.down_after_milliseconds} : Duration{settings.repl_timeout};
  if (!awaited_.empty() && now - awaiting_since_ > limit) abandon("the target does not answer");
}

void Departure::abandon(const std::string& cause, bool lasting) {
  sending_.abandon();
  log::warning("not moving {} {}: {}", topology::describe(plan_.attempt.batch),
               lasting ? "at all" : "just now", cause);
  socket_.reset();
  exporter_.reset();
  engine_.host().request_turn();
  const topology::EndAttempt request{plan_.attempt.number, lasting ? cause : ""};
  timer_.after(lasting ? 0ms : kAttemptAgain, [this, request] { sentinels_.tell(request); });
}

void Departure::on_handed_off() {
  if (!sending_.on_handed_off()) return;
  log::info("handed off {}", topology::describe(plan_.attempt.batch));
  timer_.after(engine_.settings().move_ask_milliseconds,
               [this] { sentinels_.tell(topology::EndAttempt{plan_.attempt.number}); });
}

void Departure::wake_in(Duration delay) {
  if (delay <= 0ms) return engine_.host().request_turn();
  timer_.after(delay, [this] { engine_.host().request_turn(); });
}

}  // namespace picket::node
