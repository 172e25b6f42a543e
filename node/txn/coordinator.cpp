#include "node/txn/coordinator.hpp"

#include <algorithm>

#include "common/catalog/blocking.hpp"
#include "common/resp/error_code.hpp"
#include "node/txn/program.hpp"
#include "node/txn/vigil.hpp"

namespace picket::node::txn {
namespace {

constexpr Duration kShortestPause = 1ms;
constexpr Duration kLongestPause = 50ms;
constexpr Duration kClaimPeriod = 100ms;
constexpr size_t kIdleWorkers = 64;
/// After so many attempts that met an expiry, a request locks its database before it reads the
/// clock.
constexpr int kStaleAttempts = 4;
/// A shard that works on a huge value is silent too, so each attempt waits longer, up to this.
constexpr int kMostPatience = 16;

constexpr std::string_view kEmptied = "TRYAGAIN this shard has no keys any more";

Error took_too_long() {
  return fail("ERR the transaction across shards took longer than transaction-max-milliseconds");
}

/// XREADGROUP may claim entries that have become idle, although no key has changed.
bool waits_for_time(const Call& call) {
  return call.command.name == "xreadgroup" &&
         std::ranges::any_of(call.args,
                             [](std::string_view word) { return iequals(word, "claim"); });
}

bool is_nothing(std::string_view reply) {
  return reply == "*-1\r\n" || reply == "$-1\r\n" || reply == "_\r\n";
}

}  // namespace

struct Coordinator::Worker {
  explicit Worker(Coordinator& owner) : fiber([this, &owner] { owner.run_attempt(*job); }) {}

  Job* job = nullptr;
  Fiber fiber;
};

struct Coordinator::Job {
  Job(uint64_t own_number, const Call& call)
      : number(own_number),
        words(call.args),
        request{.session = call.session,
                .command = call.command,
                .args = words.args(),
                .flags = call.flags} {}

  const uint64_t number;
  const OwnedArgs words;
  const Call request;
  Age age;
  Instant deadline;
  Instant timer = Instant::max();

  // What earlier attempts have taught.
  Duration pause = kShortestPause;
  int patience = 1;
  int stale_attempts = 0;
  UnixMillis least_clock = 0;
  std::string silent_shard;

  // Of a command that can block.
  std::optional<Vigil> vigil;
  Instant blocks_until = Instant::max();
  bool has_blocked = false;
  bool is_resting = false;

  std::unique_ptr<Worker> worker;
  std::optional<Attempt> attempt;
  Buffer reply;
  bool watched_key_changed = false;
};

Coordinator::Coordinator(Station& station, Participant& own, Decisions& decisions, Tally& tally)
    : station_(station),
      own_(own),
      decisions_(decisions),
      tally_(tally),
      last_number_(engine_.chance().next() >> 1) {
  engine_.dispatcher().elsewhere = this;
}

Coordinator::~Coordinator() {
  // Those that take turns cannot end while one has the interpreter to itself.
  if (!jobs_.empty()) engine_.dispatcher().abandon_script();
  while (!jobs_.empty()) remove(*jobs_.begin()->second);
  engine_.dispatcher().elsewhere = nullptr;
}

bool Coordinator::is_needed(const Call& call) const {
  if (!engine_.settings().cluster_enabled) return false;
  bool is_here = !crosses_databases(call);
  for_each_claim(call, [&](const Claim& claim) { is_here = is_here && station_.serves(claim); });
  return !is_here;
}

bool Coordinator::is_emptied() const {
  const topology::Holdings& owned = station_.layout->own_holdings();
  return owned.empty() || owned == station_.closed;
}

void Coordinator::take(const Call& call) {
  const uint64_t number = ++last_number_;
  Job& job = *(jobs_[number] = std::make_unique<Job>(number, call));
  by_session_[&call.session] = &job;
  job.age = {to_micros(engine_.host().unix_time()), number};
  job.deadline = station_.now() + engine_.settings().transaction_max_milliseconds;
  if (const auto timeout = catalog::BlockTimeout::find(call.command, call.args)) {
    job.vigil.emplace(station_, number);
    if (timeout->length != Duration{}) job.blocks_until = station_.now() + timeout->length;
  }
  wake(job);
}

void Coordinator::forget(const Session& session) {
  if (const auto found = by_session_.find(&session); found != by_session_.end())
    remove(*found->second);
}

Coordinator::Job* Coordinator::job_of(const Id& id) const {
  const auto found = by_attempt_.find(id.number);
  return found != by_attempt_.end() && found->second->attempt->id() == id ? found->second : nullptr;
}

template <class Body>
void Coordinator::tell(ChannelId from, Body&& message) {
  Job* job = job_of(message.id);
  if (job == nullptr) return;
  job->attempt->on(from, std::forward<Body>(message));
  if (job->attempt->can_go_on()) wake(*job);
}

void Coordinator::on(ChannelId from, Stepped stepped) { tell(from, std::move(stepped)); }
void Coordinator::on(ChannelId from, const Vote& vote) { tell(from, vote); }
void Coordinator::on(ChannelId from, const Quit& quit) { tell(from, quit); }

void Coordinator::on(ChannelId from, const Wake& message) {
  const auto found = jobs_.find(message.number);
  if (found == jobs_.end() || !found->second->vigil) return;
  Job& job = *found->second;
  job.vigil->on(from, message);
  if (job.is_resting && job.vigil->is_woken()) wake(job);
}

void Coordinator::on(ChannelId from, const Inquiry& inquiry) {
  const Id& id = inquiry.id;
  // A later primary of this shard may have begun it.
  if (id.topology_version > station_.topology_version) return;
  if (station_.ledger.decided().contains(id)) return station_.post.vouch(from, Commit{id});
  tell(from, Quit{id});
  station_.post.vouch(from, Abort{id});
}

void Coordinator::on_closed(ChannelId channel) {
  for (const auto& [number, job] : jobs_) {
    if (job->vigil) job->vigil->on_closed(channel);
    if (job->attempt) job->attempt->on_closed(channel);
    if (job->attempt ? job->attempt->has_ended() : job->is_resting && job->vigil->is_woken())
      wake(*job);
  }
}

void Coordinator::wake(Job& job) {
  wake_at(job, Instant::max());
  ready_.insert(job.number);
  engine_.host().request_turn();
}

void Coordinator::wake_at(Job& job, Instant time) {
  if (job.timer != Instant::max()) timers_.erase({job.timer, job.number});
  job.timer = time;
  if (time != Instant::max()) timers_.emplace(time, job.number);
}

Instant Coordinator::next_due() const {
  return timers_.empty() ? Instant::max() : timers_.begin()->first;
}

void Coordinator::begin_turn() {
  if (timers_.empty()) return;
  for (const Instant now = station_.now(); next_due() <= now;)
    wake(*jobs_.at(timers_.begin()->second));
}

void Coordinator::check_deadlines() {
  const Instant now = station_.now();
  for (const auto& [number, job] : by_attempt_) {
    job->attempt->check_votes(now);
    if (now > job->deadline) (void)job->attempt->refuse(took_too_long().message());
    if (job->attempt->has_ended()) wake(*job);
  }
}

bool Coordinator::proceed() {
  if (by_attempt_.size() < kMaxAttempts && !queued_.empty())
    ready_.insert(queued_.extract(queued_.begin()));
  if (ready_.empty()) return false;
  Job& job = *jobs_.at(ready_.extract(ready_.begin()).value());
  if (job.request.session.state == Session::State::Closing) {
    remove(job);
  } else {
    job.attempt ? resume(job) : start(job);
  }
  return true;
}

void Coordinator::start(Job& job) {
  const Instant now = station_.now();
  const Settings& settings = engine_.settings();
  if (job.has_blocked && now >= job.blocks_until) {
    return answer(job, true, [](resp::Writer& reply) { reply.null_array(); });
  }
  if (std::exchange(job.is_resting, false))
    job.deadline = now + settings.transaction_max_milliseconds;
  if (is_emptied()) return refuse(job, kEmptied);
  // One that has blocked may as well wait for a shard as for an element.
  if (now > job.deadline && !job.has_blocked) return refuse(job, took_too_long().message());
  if (station_.layout->has(job.silent_shard) &&
      station_.post.reach(job.silent_shard) == kNoChannel) {
    job.deadline = job.has_blocked ? now + settings.transaction_max_milliseconds : job.deadline;
    return wake_at(job, now + std::exchange(job.pause, std::min(2 * job.pause, kLongestPause)));
  }
  if (by_attempt_.size() == kMaxAttempts) return void(queued_.insert(job.number));

  if (idle_workers_.empty()) idle_workers_.push_back(std::make_unique<Worker>(*this));
  job.worker = std::move(idle_workers_.back());
  idle_workers_.pop_back();
  job.worker->job = &job;
  const Call& request = job.request;
  const catalog::Flags flags =
      is_exec(request.command) ? request.session.transaction.flags : request.flags;
  job.attempt.emplace(
      station_, own_, job.worker->fiber,
      Attempt::Terms{{++last_number_, station_.topology_version, station_.own_name()},
                     job.age,
                     std::max(station_.clock(), job.least_clock),
                     job.patience * settings.down_after_milliseconds,
                     flags.any(catalog::Flag::Write | catalog::Flag::MayReplicate)});
  by_attempt_[last_number_] = &job;
  if (job.vigil) job.vigil->begin_turn();
  resume(job);
}

/// On the job's fiber.
void Coordinator::run_attempt(Job& job) {
  Attempt& attempt = *job.attempt;
  Session& session = job.request.session;
  Program program{engine_, attempt, session};
  if (job.stale_attempts >= kStaleAttempts) {
    if (!program.take_database()) return;
    attempt.renew_clock();
  }
  job.reply.clear();
  resp::Writer reply{job.reply, session.reply.protocol()};
  const Result<bool> stands = program.run(job.request, reply);
  job.watched_key_changed = stands && !*stands;
  if (stands && *stands) (void)attempt.collect_votes();
}

void Coordinator::resume(Job& job) {
  engine_.units().refresh_time();
  job.worker->fiber.run();
  if (!job.worker->fiber.is_suspended()) return conclude(job);
  if (job.attempt->has_yielded()) wake_at(job, Instant::min());
}

void Coordinator::conclude(Job& job) {
  Attempt& attempt = *job.attempt;
  if (!attempt.has_ended() && job.watched_key_changed) {
    return answer(job, true, [](resp::Writer& reply) { reply.null_array(); });
  }
  if (attempt.changes_anything() && !station_.may_write())
    (void)attempt.end({Setback::Unavailable});
  if (attempt.has_ended()) return try_again(job, Attempt::Ending{attempt.ending()});

  if (job.vigil && is_nothing(job.reply.view())) {
    engine_.in_unit([&] { attempt.commit(decisions_); });
    return keep_waiting(job);
  }
  ++tally_.committed;
  answer(job, true, [&](resp::Writer& reply) {
    attempt.commit(decisions_);
    reply.raw(job.reply.view());
  });
}

void Coordinator::try_again(Job& job, const Attempt::Ending& ending) {
  if (ending.setback == Setback::Refused) {
    ++tally_.failed;
    return refuse(job, ending.error);
  }
  ++tally_.retries;
  job.least_clock = std::max(job.least_clock, job.attempt->latest_clock());
  job.stale_attempts += ending.setback == Setback::StaleClock ? 1 : 0;
  job.silent_shard = ending.silent_shard;
  if (job.attempt->has_met_silence()) job.patience = std::min(2 * job.patience, kMostPatience);
  end_attempt(job);
  // Whoever wounded it is older, so it waits its turn for the lock.
  if (ending.setback == Setback::Wounded) return wake(job);
  wake_at(job, station_.now() + std::exchange(job.pause, std::min(2 * job.pause, kLongestPause)));
}

void Coordinator::keep_waiting(Job& job) {
  end_attempt(job);
  const bool was_lost = job.vigil->is_lost();
  job.has_blocked = job.is_resting = true;
  job.patience = 1;
  if (was_lost || !job.vigil->rest(job.request)) {
    return wake_at(job, std::min(job.blocks_until, station_.now() + kLongestPause));
  }
  job.pause = kShortestPause;
  if (job.vigil->is_woken()) return wake(job);
  wake_at(job,
          std::min(job.blocks_until,
                   waits_for_time(job.request) ? station_.now() + kClaimPeriod : Instant::max()));
}

void Coordinator::end_attempt(Job& job) {
  if (!job.attempt) return;
  if (job.worker->fiber.is_suspended()) {
    (void)job.attempt->end({Setback::Unavailable});
    job.worker->fiber.run();
    INVARIANT(!job.worker->fiber.is_suspended());
  }
  by_attempt_.erase(job.attempt->id().number);
  job.attempt.reset();
  if (idle_workers_.size() < kIdleWorkers) idle_workers_.push_back(std::move(job.worker));
  job.worker.reset();
}

void Coordinator::answer(Job& job, bool ran, FunctionRef<void(resp::Writer&)> reply) {
  Session& session = job.request.session;
  const catalog::Command& command = job.request.command;
  engine_.dispatcher().complete(session, command, ran, [&] {
    reply(session.reply);
    remove(job);
  });
}

void Coordinator::refuse(Job& job, std::string_view error) {
  const bool aborts = is_exec(job.request.command) && !resp::ErrorCode::of(error).invites_resend;
  const std::string text = aborts ? resp::exec_aborted(error) : std::string{error};
  end_attempt(job);
  if (job.request.session.state == Session::State::Closing) return remove(job);
  answer(job, false, [&text](resp::Writer& reply) { reply.error(text); });
}

void Coordinator::refuse_all(std::string_view error) {
  while (!jobs_.empty()) refuse(*jobs_.begin()->second, error);
}

void Coordinator::remove(Job& job) {
  end_attempt(job);
  wake_at(job, Instant::max());
  ready_.erase(job.number);
  queued_.erase(job.number);
  by_session_.erase(&job.request.session);
  jobs_.erase(jobs_.find(job.number));
}

}  // namespace picket::node::txn
